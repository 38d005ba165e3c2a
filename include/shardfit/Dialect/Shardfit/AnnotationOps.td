//===- AnnotationOps.td - Ops on whole tensors -------------*- tablegen -*-===//

#ifndef SHARDFIT_ANNOTATION_OPS
#define SHARDFIT_ANNOTATION_OPS

include "shardfit/Dialect/Shardfit/ShardfitBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Shardfit_MeshOp
    : Shardfit_Op<"mesh", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Names a mesh";
  let description = [{
    ```mlir
    shardfit.mesh @m = <data = 2, model = 4>
    ```

    All meshes of a module that have axes hold the same devices.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Shardfit_MeshAttr:$mesh);
  let assemblyFormat = "$sym_name `=` $mesh attr-dict";
}

def Shardfit_ConstraintOp
    : Shardfit_MeshUserOp<"constraint",
                          [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Asks for a sharding, and spreads it both ways";
  let description = [{
    The result has this sharding, and propagation offers it to the source too.
    This is JAX's `with_sharding_constraint`.

    ```mlir
    %1 = shardfit.constraint %0 to <@m, [{x}, {?}\]> : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source,
                       Shardfit_ShardingAttr:$sharding);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat = "$source `to` $sharding attr-dict `:` type($result)";
}

def Shardfit_ReshardOp
    : Shardfit_MeshUserOp<"reshard",
                          [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Changes the sharding, here";
  let description = [{
    Unlike a constraint, it tells propagation nothing about the source.
    `--shardfit-reshard` splits it into single steps, each named after `by`.

    ```mlir
    %1 = shardfit.reshard %0 to <@m, [{}, {x}\]> : tensor<8x4xf32>
    %2 = shardfit.reshard %1 to <@m, [{}, {}\]> by all_gather : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_ShardingAttr:$sharding,
                       OptionalAttr<Shardfit_ReshardKindAttr>:$step);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat = [{
    $source `to` $sharding (`by` custom<Keyword>($step)^)? attr-dict
    `:` type($result)
  }];
}

def Shardfit_WithMemoryKindOp
    : Shardfit_Op<"with_memory_kind",
                  [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Asks for a memory kind, and keeps the layout";
  let description = [{
    ```mlir
    %1 = shardfit.with_memory_kind %0 to pinned_host : tensor<8x4xf32>
    ```

    An op that computes on a host value gets an upload of it.
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_MemoryKindAttr:$kind);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat =
      "$source `to` custom<Keyword>($kind) attr-dict `:` type($result)";
}

def Shardfit_ShardAlikeOp : Shardfit_Op<"shard_alike"> {
  let summary = "Propagates as one all the values with the same number";
  let description = [{
    ```mlir
    shardfit.shard_alike %0 group 3 : tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, I64Attr:$group);
  let assemblyFormat = "$source `group` $group attr-dict `:` type($source)";
}

class Shardfit_ManualOp<string mnemonic>
    : Shardfit_MeshUserOp<mnemonic, [Pure]> {
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_ShardingAttr:$manual);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat =
      "$source `by` $manual attr-dict `:` type($source) `->` type($result)";
}

def Shardfit_ToManualOp : Shardfit_ManualOp<"to_manual"> {
  let summary = "Gives each device its block along some axes, as its own tensor";
  let description = [{
    This is the way into a `shard_map`. The axes named, the `replicated` ones
    too, are manual: from here on only explicit collectives move data along them.
    Other axes may still split the block.

    ```mlir
    %1 = shardfit.to_manual %0 by <@m, [{x}, {}\]> : tensor<8x4xf32> -> tensor<4x4xf32>
    ```
  }];
}

def Shardfit_FromManualOp : Shardfit_ManualOp<"from_manual"> {
  let summary = "Sees the devices' own tensors as the blocks of one";
  let description = [{
    The devices along a `replicated` axis must hold the same, and those along an
    `unreduced` one hold the parts of a sum.

    ```mlir
    %1 = shardfit.from_manual %0 by <@m, [{x}, {}\]> : tensor<4x4xf32> -> tensor<8x4xf32>
    ```
  }];
}

def Shardfit_BarrierOp : Shardfit_Op<"barrier", [
    Pure, RangedTypesMatchWith<"results match sources", "sources", "results",
                               "llvm::make_range($_self.begin(), $_self.end())">
  ]> {
  let summary = "Passes values on, and stops optimization across them";
  let description = [{
    No user of a result runs before all sources are ready, and nothing is shared
    or fused across it. It keeps a checkpoint's recomputation apart from the
    first computation, and costs nothing at run time.

    ```mlir
    %0:2 = shardfit.barrier %a, %b : tensor<8xf32>, tensor<4xf32>
    ```
  }];
  let arguments = (ins Variadic<Shardfit_Tensor>:$sources);
  let results = (outs Variadic<Shardfit_Tensor>:$results);
  let assemblyFormat = "attr-dict ($sources^ `:` type($sources))?";
}

#endif // SHARDFIT_ANNOTATION_OPS
