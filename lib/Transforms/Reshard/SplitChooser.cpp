//===- SplitChooser.cpp - The cheapest way to split one op ----------------===//

#include "SplitChooser.h"

#include "shardfit/Sharding/CostModel.h"

using namespace mlir;
using namespace shardfit;

static bool usesAxis(const FactorAxes &axes, Axis axis) {
  return llvm::any_of(axes,
                      [&](const AxisList &l) { return contains(l, axis); });
}

namespace {
class Chooser {
public:
  Chooser(const SplitProblem &problem, const Hardware &hardware)
      : problem(problem), rule(problem.rule), hardware(hardware) {}

  Split choose(double *seconds);

private:
  void addSuggestions(ArrayRef<SplitProblem::Tensor> tensors,
                      ArrayRef<TensorFactors> dims);
  FactorAxes fill(FactorAxes axes, const FactorAxes &from,
                  bool parallelOnly) const;
  void addDisplaced(const FactorAxes &axes);
  void add(FactorAxes axes);
  void dropGathers();
  SmallVector<AxisList, 2> partialSumsToPass(const FactorAxes &axes) const;
  double price(const Split &split) const;

  const SplitProblem &problem;
  const ShardingRule &rule;
  const Hardware &hardware;
  SmallVector<FactorAxes, 4> suggestions;
  SmallVector<FactorAxes, 8> candidates;
};
} // namespace

void Chooser::addSuggestions(ArrayRef<SplitProblem::Tensor> tensors,
                             ArrayRef<TensorFactors> dims) {
  // A concatenation of hundreds says nothing new after the first few.
  constexpr size_t mostSuggestions = 8;
  for (auto [tensor, factors] : llvm::zip(tensors, dims)) {
    for (const Layout &layout : tensor.layouts) {
      FactorAxes axes(rule.factors.size());
      for (auto [dim, dimAxes] : llvm::zip(factors, layout.dims))
        rule.project(dim, dimAxes, axes);
      rule.legalize(axes);
      if (!factors.empty() && suggestions.size() < mostSuggestions &&
          !llvm::is_contained(suggestions, axes))
        suggestions.push_back(std::move(axes));
    }
  }
}

/// Extends `axes` by what `from` has beyond them, as far as those are free.
FactorAxes Chooser::fill(FactorAxes axes, const FactorAxes &from,
                         bool parallelOnly) const {
  for (auto [factor, more] : llvm::enumerate(from)) {
    if (!isPrefix(axes[factor], more) ||
        (parallelOnly && rule.factors[factor].kind == FactorKind::Reduced))
      continue;
    for (Axis axis : ArrayRef(more).drop_front(axes[factor].size())) {
      if (usesAxis(axes, axis))
        break;
      axes[factor].push_back(axis);
    }
  }
  return axes;
}

void Chooser::add(FactorAxes axes) {
  rule.legalize(axes);
  if (!llvm::is_contained(candidates, axes))
    candidates.push_back(std::move(axes));
}

/// Axes on a dimension that the op needs whole can move to another one: an
/// all-to-all instead of a gather.
void Chooser::addDisplaced(const FactorAxes &axes) {
  for (const SplitProblem::Tensor &operand : problem.operands) {
    if (operand.layouts.empty())
      continue;
    AxisList displaced;
    for (const AxisList &dim : operand.layouts.front().dims)
      llvm::copy_if(dim, std::back_inserter(displaced),
                    [&](Axis axis) { return !usesAxis(axes, axis); });
    if (displaced.empty())
      continue;
    for (int factor : llvm::seq<int>(static_cast<int>(axes.size()))) {
      FactorAxes moved = axes;
      for (Axis axis : displaced)
        if (rule.canSplit(moved, factor, axis) &&
            sizeOf(moved[factor]) < rule.factors[factor].size)
          moved[factor].push_back(axis);
      add(std::move(moved));
    }
  }
}

/// A gather may save a latency over a transpose, but it multiplies the memory
/// of all that follows. So an axis stays busy if the result is wanted split by
/// it, or if only a dimension that the op needs whole is in its way.
void Chooser::dropGathers() {
  bool needsWhole = llvm::any_of(rule.factors, [](const Factor &factor) {
    return factor.kind == FactorKind::Whole;
  });
  auto mustStayBusy = [&](Axis axis) {
    return needsWhole || llvm::any_of(problem.results, [&](const auto &result) {
             return result.layouts.front().uses(axis);
           });
  };
  for (const SplitProblem::Tensor &operand : problem.operands) {
    if (llvm::product_of(operand.shape) * operand.elementBytes <
        notableGatherBytes)
      continue;
    auto countKept = [&](const FactorAxes &axes) {
      return llvm::count_if(operand.splitAxes, [&](Axis a) {
        return mustStayBusy(a) && usesAxis(axes, a);
      });
    };
    auto most = *llvm::max_element(llvm::map_to_vector(candidates, countKept));
    llvm::erase_if(candidates, [&](const FactorAxes &axes) {
      return countKept(axes) < most;
    });
  }
}

SmallVector<AxisList, 2>
Chooser::partialSumsToPass(const FactorAxes &axes) const {
  SmallVector<AxisList, 2> options;
  for (int operand : rule.linearOperands) {
    const SplitProblem::Tensor &tensor = problem.operands[operand];
    if (!tensor.hasOneUser || tensor.layouts.empty() ||
        tensor.layouts.front().reduction != Reduction::Sum)
      continue;
    AxisList passed;
    llvm::copy_if(tensor.layouts.front().unreduced, std::back_inserter(passed),
                  [&](Axis axis) { return !usesAxis(axes, axis); });
    if (!passed.empty() && !llvm::is_contained(options, passed))
      options.push_back(passed);
  }
  options.emplace_back();
  return options;
}

double Chooser::price(const Split &split) const {
  auto shardBytes = [](const SplitProblem::Tensor &tensor,
                       const Layout &layout) {
    auto bytes = static_cast<double>(tensor.elementBytes);
    for (auto [extent, axes] : llvm::zip(tensor.shape, layout.dims))
      bytes *= static_cast<double>(blockSize(extent, axes));
    return bytes;
  };
  // Between equals, reshard late: a later op may make it cheaper or needless.
  // But a reshard of an argument gives the op a copy to work on in place.
  bool readsArguments = llvm::all_of(problem.operands, [](const auto &operand) {
    return operand.isReadOnly || operand.layouts.empty();
  });
  double patience = readsArguments ? 1.001 : 0.999;
  double seconds = 0, operandBytes = 0, resultBytes = 0;
  for (auto [i, operand] : llvm::enumerate(problem.operands)) {
    Layout layout = split.operandLayout(rule, i);
    seconds += problem.priceOperand(i, layout);
    operandBytes += shardBytes(operand, layout);
  }
  for (auto [i, result] : llvm::enumerate(problem.results)) {
    Layout layout = split.resultLayout(rule, i);
    seconds += patience * problem.priceResult(i, layout);
    resultBytes += shardBytes(result, layout);
  }

  double flops = rule.flopsPerPoint;
  for (auto [factor, axes] : llvm::zip(rule.factors, split.axes)) {
    flops *= static_cast<double>(blockSize(factor.size, axes));
    if (factor.movedShare > 0 && !axes.empty())
      seconds += collectiveSeconds(
          hardware, Collective::Permute, axes,
          static_cast<int64_t>(operandBytes * factor.movedShare));
  }
  return seconds + flops / hardware.f32FlopsPerSecond +
         (operandBytes + resultBytes) / hardware.memoryBytesPerSecond;
}

Split Chooser::choose(double *seconds) {
  addSuggestions(problem.results, rule.results);
  addSuggestions(problem.operands, rule.operands);
  if (suggestions.empty())
    suggestions.emplace_back(rule.factors.size());

  for (const FactorAxes &first : suggestions) {
    for (const FactorAxes &second : suggestions) {
      for (bool parallelOnly : {false, true}) {
        FactorAxes axes = fill(first, second, parallelOnly);
        for (const FactorAxes &other : suggestions)
          axes = fill(std::move(axes), other, parallelOnly);
        add(std::move(axes));
      }
    }
  }
  for (size_t i = 0, count = candidates.size(); i < count; ++i)
    addDisplaced(FactorAxes(candidates[i]));
  for (const FactorAxes &suggestion : suggestions)
    add(suggestion);

  dropGathers();

  SmallVector<Split> splits;
  for (const FactorAxes &axes : candidates)
    for (const AxisList &passed : partialSumsToPass(axes))
      splits.push_back({axes, passed});
  if (splits.size() == 1 && !seconds)
    return splits.front();
  auto prices =
      llvm::map_to_vector(splits, [&](const Split &s) { return price(s); });
  auto *best = llvm::min_element(prices);
  if (seconds)
    *seconds = *best;
  return splits[best - prices.begin()];
}

Split shardfit::chooseSplit(const SplitProblem &problem,
                            const Hardware &hardware, double *seconds) {
  return Chooser(problem, hardware).choose(seconds);
}
