//===- ShardingRule.cpp - An op as a set of factors -----------------------===//

#include "shardfit/Dialect/Shardfit/ShardingRule.h"

#include "shardfit/Dialect/Shardfit/Shardfit.h"

using namespace mlir;
using namespace shardfit;

ShardingRule ShardingRule::whole(Operation *op) {
  ShardingRule rule;
  for (Value operand : op->getOperands())
    rule.operands.emplace_back(rankOf(operand));
  for (Value result : op->getResults())
    rule.results.emplace_back(rankOf(result));
  return rule;
}

ShardingRule ShardingRule::elementwise(Operation *op) {
  ShardingRule rule = whole(op);
  ArrayRef<int64_t> shape = shapeOf(op->getResult(0));
  for (auto [dim, size] : llvm::enumerate(shape)) {
    int factor = rule.addFactor(size);
    for (TensorFactors &tensor :
         llvm::concat<TensorFactors>(rule.operands, rule.results))
      if (tensor.size() == shape.size())
        tensor[dim] = {factor};
  }
  return rule;
}

int ShardingRule::addFactor(int64_t size, FactorKind kind) {
  factors.push_back({size, kind});
  return static_cast<int>(factors.size()) - 1;
}

bool ShardingRule::canSplit(const FactorAxes &axes, int factor,
                            Axis axis) const {
  return !factors[factor].mustDivide ||
         factors[factor].size % (sizeOf(axes[factor]) * axis.size) == 0;
}

void ShardingRule::project(const DimFactors &dim, const AxisList &dimAxes,
                           FactorAxes &axes) const {
  for (int factor : dim)
    axes[factor].clear();
  size_t next = 0;
  for (int factor : dim) {
    while (next < dimAxes.size() && canSplit(axes, factor, dimAxes[next]))
      axes[factor].push_back(dimAxes[next++]);
    if (sizeOf(axes[factor]) != factors[factor].size)
      return;
  }
}

void ShardingRule::legalize(FactorAxes &axes) const {
  for (auto [factor, factorAxes] : llvm::zip(factors, axes))
    if (factor.kind == FactorKind::Whole)
      factorAxes.clear();
  for (bool changed = true; changed;) {
    changed = false;
    for (const TensorFactors &tensor :
         llvm::concat<const TensorFactors>(operands, results)) {
      for (const DimFactors &dim : tensor) {
        if (dim.size() < 2)
          continue;
        bool majorsAreFull = true;
        for (int factor : dim) {
          if (!majorsAreFull && !axes[factor].empty()) {
            axes[factor].clear();
            changed = true;
          }
          majorsAreFull &= sizeOf(axes[factor]) == factors[factor].size;
        }
      }
    }
  }
}

AxisList ShardingRule::reducedAxes(const FactorAxes &axes) const {
  AxisList reduced;
  for (auto [factor, factorAxes] : llvm::zip(factors, axes))
    if (factor.kind == FactorKind::Reduced)
      llvm::append_range(reduced, factorAxes);
  return reduced;
}

static Layout toLayout(const TensorFactors &tensor, const FactorAxes &axes) {
  Layout layout = Layout::replicated(tensor.size());
  for (auto [dim, dimAxes] : llvm::zip(tensor, layout.dims))
    for (int factor : dim)
      llvm::append_range(dimAxes, axes[factor]);
  return layout;
}

Layout ShardingRule::operandLayout(unsigned operand,
                                   const FactorAxes &axes) const {
  Layout layout = toLayout(operands[operand], axes);
  if (static_cast<int>(operand) == accumulator)
    layout.addUnreduced(reducedAxes(axes), reduction);
  return layout;
}

Layout ShardingRule::resultLayout(unsigned result,
                                  const FactorAxes &axes) const {
  Layout layout = toLayout(results[result], axes);
  layout.addUnreduced(reducedAxes(axes), reduction);
  return layout;
}

Layout Split::operandLayout(const ShardingRule &rule, unsigned operand) const {
  Layout layout = rule.operandLayout(operand, axes);
  if (llvm::is_contained(rule.linearOperands, static_cast<int>(operand)))
    layout.addUnreduced(passed, Reduction::Sum);
  return layout;
}

Layout Split::resultLayout(const ShardingRule &rule, unsigned result) const {
  Layout layout = rule.resultLayout(result, axes);
  layout.addUnreduced(passed, Reduction::Sum);
  return layout;
}

ShardingRule shardfit::getShardingRule(Operation *op) {
  if (auto withRule = dyn_cast<ShardingRuleOpInterface>(op))
    return withRule.getShardingRule();
  return ShardingRule::whole(op);
}
