//===- Models.h - Turns a plain struct into an op's interfaces --*- C++ -*-===//
//
// All that is said about an op stands in one struct of static functions:
//
//   struct Transpose {
//     static ShardingRule rule(TransposeOp op);
//     static Values partition(TransposeOp op, ShardBuilder &b);   // optional
//     static FusionKind kind(TransposeOp op);
//     static Access access(TransposeOp op, unsigned operand);
//     static Value element(TransposeOp op, KernelBuilder &b, IndexRef index);
//     static void kernel(TransposeOp op, KernelBuilder &b);       // or this
//   };
//   attach<Transpose, TransposeOp>(context);
//
// With no `rule`, the op runs on whole tensors. With no `kind`, it is no
// kernel.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_RULES_MODELS_H
#define SHARDFIT_RULES_MODELS_H

#include "shardfit/Rules/KernelBuilder.h"
#include "shardfit/Rules/Scalars.h"
#include "shardfit/Rules/ShardBuilder.h"

namespace shardfit {

using Values = KernelBuilder::Values;

/// Bases for the usual constant answers.
template <FusionKind Kind, Access Reads>
struct Fuses {
  static FusionKind kind(mlir::Operation *) { return Kind; }
  static Access access(mlir::Operation *, unsigned) { return Reads; }
};

namespace detail {

template <typename Rules, typename Op>
struct ShardingModel
    : ShardingRuleOpInterface::ExternalModel<ShardingModel<Rules, Op>, Op> {
  ShardingRule getShardingRule(mlir::Operation *op) const {
    return Rules::rule(llvm::cast<Op>(op));
  }

  llvm::SmallVector<mlir::Value> partition(mlir::Operation *op,
                                           ShardBuilder &builder) const {
    if constexpr (requires { Rules::partition(Op(), builder); })
      return Rules::partition(llvm::cast<Op>(op), builder);
    else
      return cloneOnShards(builder);
  }
};

template <typename Rules, typename Op>
struct FusionModel
    : FusibleOpInterface::ExternalModel<FusionModel<Rules, Op>, Op> {
  FusionKind getFusionKind(mlir::Operation *op) const {
    return Rules::kind(llvm::cast<Op>(op));
  }

  Access getAccess(mlir::Operation *op, unsigned operand) const {
    return Rules::access(llvm::cast<Op>(op), operand);
  }

  mlir::Value emitElement(mlir::Operation *op, KernelBuilder &builder,
                          IndexRef index) const {
    if constexpr (requires { Rules::element(Op(), builder, index); })
      return Rules::element(llvm::cast<Op>(op), builder, index);
    else
      return {};
  }

  void emitKernel(mlir::Operation *op, KernelBuilder &builder) const {
    if constexpr (requires { Rules::kernel(Op(), builder); })
      Rules::kernel(llvm::cast<Op>(op), builder);
    else
      storeEachElement(builder);
  }
};

template <typename Rules, typename Op>
void attachOne(mlir::MLIRContext &context) {
  constexpr bool shards = requires { Rules::rule(Op()); };
  constexpr bool fuses = requires { Rules::kind(Op()); };
  static_assert(shards || fuses, "these rules are not for this op");
  if constexpr (shards)
    Op::template attachInterface<ShardingModel<Rules, Op>>(context);
  if constexpr (fuses)
    Op::template attachInterface<FusionModel<Rules, Op>>(context);
}

} // namespace detail

template <typename Rules, typename... Ops>
void attach(mlir::MLIRContext &context) {
  (detail::attachOne<Rules, Ops>(context), ...);
}

} // namespace shardfit

#endif // SHARDFIT_RULES_MODELS_H
