//===- SdyOps.td - Shardy's annotations, as JAX prints them *- tablegen -*-===//
//
// Shardy's notation is ours, so these only wrap shardfit attributes until import
// replaces them.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_SDY_OPS
#define SHARDFIT_SDY_OPS

include "shardfit/Dialect/Shardfit/ShardfitBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Sdy_Dialect : Dialect {
  let name = "sdy";
  let cppNamespace = "::shardfit::sdy";
  let dependentDialects = ["::shardfit::ShardfitDialect"];
  let useDefaultAttributePrinterParser = 1;
}

def Sdy_TensorShardingAttr : AttrDef<Sdy_Dialect, "TensorSharding"> {
  let mnemonic = "sharding";
  let parameters = (ins "::shardfit::ShardingAttr":$value);
  let assemblyFormat = "`` $value";
}

def Sdy_ShardingsAttr : AttrDef<Sdy_Dialect, "Shardings"> {
  let mnemonic = "sharding_per_value";
  let parameters =
      (ins OptionalArrayRefParameter<"::shardfit::ShardingAttr">:$values);
  let assemblyFormat = "`<` `[` (`]`):($values^ `]`)? `>`";
}

def Sdy_MeshOp : Op<Sdy_Dialect, "mesh", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name, Shardfit_MeshAttr:$mesh);
  let assemblyFormat = "$sym_name `=` $mesh attr-dict";
}

class Sdy_ShardingOp<string mnemonic>
    : Op<Sdy_Dialect, mnemonic, [SameOperandsAndResultType]> {
  let arguments = (ins Shardfit_Tensor:$input, Sdy_TensorShardingAttr:$sharding);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat = "$input $sharding attr-dict `:` type($result)";
}

def Sdy_ShardingConstraintOp : Sdy_ShardingOp<"sharding_constraint">;
def Sdy_ReshardOp : Sdy_ShardingOp<"reshard">;

#endif // SHARDFIT_SDY_OPS
