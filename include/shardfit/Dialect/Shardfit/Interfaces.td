//===- Interfaces.td - How a payload op joins in -----------*- tablegen -*-===//

#ifndef SHARDFIT_INTERFACES
#define SHARDFIT_INTERFACES

include "mlir/IR/OpBase.td"

def ShardingRuleOpInterface : OpInterface<"ShardingRuleOpInterface"> {
  let cppNamespace = "::shardfit";
  let description = [{
    Describes an op by its factors. Propagation, the choice of reshards, padding
    masks and partitioning all read this one description.
  }];
  let methods = [
    InterfaceMethod<"The op's factors, and the dimensions that have them.",
      "::shardfit::ShardingRule", "getShardingRule">,
    InterfaceMethod<[{
        Builds one device's part of the op and returns its results. By default
        that is the same op on shards.
      }],
      "::llvm::SmallVector<::mlir::Value>", "partition",
      (ins "::shardfit::ShardBuilder &":$builder), "",
      "return ::shardfit::cloneOnShards(builder);">,
  ];
}

def FusibleOpInterface : OpInterface<"FusibleOpInterface"> {
  let cppNamespace = "::shardfit";
  let description = [{
    Lets an op be part of a generated kernel, on any target. An op says how to
    compute one element, or, if it is a `Root`, emits its own loops.
  }];
  let methods = [
    InterfaceMethod<"What it costs to compute an element again.",
      "::shardfit::FusionKind", "getFusionKind">,
    InterfaceMethod<"How the op reads a tensor operand.",
      "::shardfit::Access", "getAccess", (ins "unsigned":$operand)>,
    InterfaceMethod<[{
        Emits the element of the one result at `index`. It is never called on an
        op that has its own `emitKernel`.
      }],
      "::mlir::Value", "emitElement",
      (ins "::shardfit::KernelBuilder &":$builder,
           "::llvm::ArrayRef<::mlir::AffineExpr>":$index), "",
      "return {};">,
    InterfaceMethod<[{
        Emits the loops of a kernel that ends with this op. By default they
        store each element in turn.
      }],
      "void", "emitKernel", (ins "::shardfit::KernelBuilder &":$builder), "",
      "::shardfit::storeEachElement(builder);">,
  ];
}

#endif // SHARDFIT_INTERFACES
