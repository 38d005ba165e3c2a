//===- Reduction.cpp - The rule of reduce ---------------------------------===//

#include "Families.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

namespace {
struct Reduce {
  static ShardingRule rule(ReduceOp op) {
    ShardingRule rule = ShardingRule::whole(op);
    std::optional<Reduction> reduction = matchReduction(op.getBody());
    size_t kept = 0;
    for (auto [dim, size] : llvm::enumerate(shapeOf(op.getOperand(0)))) {
      int factor = 0;
      if (!llvm::is_contained(op.getDimensions(), static_cast<int64_t>(dim))) {
        factor = rule.addFactor(size);
        for (TensorFactors &result : rule.results)
          result[kept] = {factor};
        ++kept;
      } else if (reduction) {
        factor = rule.addFactor(size, FactorKind::Reduced);
      } else {
        factor =
            addWindowedFactor(rule, size, 1 / static_cast<double>(size + 1));
      }
      for (unsigned i = 0; i < op.getNumResults(); ++i)
        rule.operands[i][dim] = {factor};
    }
    if (reduction) {
      rule.reduction = *reduction;
      bool ignoresInit = isIdentity(op.getOperand(1), *reduction);
      rule.accumulator = ignoresInit ? -1 : 1;
      if (ignoresInit && reduction == Reduction::Sum)
        rule.linearOperands = {0};
    }
    return rule;
  }

  /// No collective knows a custom reducer, so the devices gather their partial
  /// results and reduce once more. StableHLO lets the initial values enter any
  /// number of times.
  static Shards partition(ReduceOp op, ShardBuilder &b) {
    if (matchReduction(op.getBody()))
      return cloneOnShards(b);
    unsigned count = op.getNumResults();
    AxisList axes;
    for (int64_t dim : op.getDimensions()) {
      llvm::append_range(axes, b.operandAxes(0, dim));
      for (unsigned i = 0; i < count; ++i)
        b.operands[i] = b.maskPadding(b.operands[i], dim, b.operandAxes(0, dim),
                                      shapeOf(op.getOperand(0))[dim],
                                      b.operands[count + i]);
    }
    Shards partial = cloneOnShards(b);
    if (axes.empty())
      return partial;
    for (auto [operand, value] : llvm::zip(b.operands, partial)) {
      SmallVector<int64_t> shape{1};
      llvm::append_range(shape, shapeOf(value));
      operand = b.allGather(tensors(b).reshape(value, shape), 0, axes);
    }
    Shards results = cloneOnShards(b);
    results.front().getDefiningOp<ReduceOp>().setDimensions({0});
    return results;
  }

  static FusionKind kind(ReduceOp) { return FusionKind::Root; }

  static Access access(ReduceOp op, unsigned operand) {
    return operand < op.getNumResults() ? Access::Once : Access::Repeated;
  }

  static void kernel(ReduceOp op, KernelBuilder &b) {
    std::optional<Reduction> reduction = matchReduction(op.getBody());
    SmallVector<int64_t> dims(op.getDimensions());
    llvm::sort(dims);
    b.reduce({op.getInputs(), op.getInitValues(), dims, reduction,
              [&](ValueRange sums, ValueRange next) {
                Values scalars(sums);
                llvm::append_range(scalars, next);
                llvm::SaveAndRestore regroup(b.reassociates,
                                             reduction.has_value());
                return b.call(op.getBody(), scalars);
              }});
  }
};
} // namespace

void stablehlo::attachReductionRules(MLIRContext &context) {
  attach<Reduce, ReduceOp>(context);
}
