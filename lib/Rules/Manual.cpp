//===- Manual.cpp - Rules of the ops in manual regions --------------------===//
//
// No layout inside a manual region names a manual axis, so these rules speak of
// the other axes only.
//
//===----------------------------------------------------------------------===//

#include "Manual.h"

#include "shardfit/Rules/Models.h"

using namespace mlir;
using namespace shardfit;

namespace {

/// The outer tensor's dimension is a manual factor, and then the block's.
struct Boundary {
  static ShardingRule rule(Operation *op) {
    ShardingRule rule = ShardingRule::whole(op);
    TensorFactors *outer = &rule.operands[0], *inner = &rule.results[0];
    Value whole = op->getOperand(0), block = op->getResult(0);
    if (isa<FromManualOp>(op)) {
      std::swap(outer, inner);
      std::swap(whole, block);
    }
    for (auto [dim, size] : llvm::enumerate(shapeOf(block))) {
      bool isCut = size != shapeOf(whole)[dim];
      if (isCut) {
        (*outer)[dim] = {rule.addFactor(shapeOf(whole)[dim] / size)};
        rule.factors.back().mustDivide = true;
      }
      (*inner)[dim] = {rule.addFactor(size)};
      rule.factors.back().mustDivide = isCut;
      (*outer)[dim].append((*inner)[dim]);
    }
    return rule;
  }

  static SmallVector<Value> partition(Operation *, ShardBuilder &b) {
    return b.operands;
  }
};

/// The dimensions that a collective cuts or joins stay whole.
struct ExplicitCollective {
  static ShardingRule rule(Operation *op) {
    ShardingRule rule = ShardingRule::whole(op);
    SmallVector<uint64_t, 2> touched;
    if (auto gather = dyn_cast<AllGatherOp>(op))
      touched = {gather.getDim()};
    else if (auto scatter = dyn_cast<ReduceScatterOp>(op))
      touched = {scatter.getDim()};
    else if (auto swap = dyn_cast<AllToAllOp>(op))
      touched = {swap.getSplitDim(), swap.getJoinDim()};
    for (auto [dim, size] : llvm::enumerate(shapeOf(op->getResult(0))))
      if (!llvm::is_contained(touched, dim))
        rule.operands[0][dim] = rule.results[0][dim] = {rule.addFactor(size)};
    return rule;
  }
};

} // namespace

void shardfit::attachManualRules(MLIRContext &context) {
  attach<Boundary, ToManualOp, FromManualOp>(context);
  attach<ExplicitCollective, AllGatherOp, ReduceScatterOp, AllReduceOp,
         AllToAllOp, PermuteOp>(context);
}
