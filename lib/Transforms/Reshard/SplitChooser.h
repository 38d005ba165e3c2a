//===- SplitChooser.h - The cheapest way to split one op --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H
#define SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H

#include "shardfit/Dialect/Shardfit/ShardingRule.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

/// Axes for an op's factors, and those along which partial sums pass through.
struct Split {
  FactorAxes axes;
  AxisList passed;

  Layout operandLayout(const ShardingRule &rule, unsigned operand) const;
  Layout resultLayout(const ShardingRule &rule, unsigned result) const;
  bool operator==(const Split &) const = default;
};

struct SplitProblem {
  struct Tensor {
    llvm::ArrayRef<int64_t> shape;
    int64_t elementBytes = 0;
    /// The layouts that an operand is at hand in, or that a result is wanted
    /// in.
    llvm::SmallVector<Layout, 2> layouts;
    /// Nobody else needs it, so it may stay a partial sum.
    bool hasOneUser = false;
    /// It must be left as it is, so an op cannot work on it in place.
    bool isReadOnly = false;
  };

  const ShardingRule &rule;
  llvm::SmallVector<Tensor, 2> operands;
  llvm::SmallVector<Tensor, 1> results;
  /// The seconds to get an operand into a layout, and a result out of one.
  llvm::function_ref<double(unsigned, const Layout &)> priceOperand,
      priceResult;
};

/// Tries the splits that the op's tensors suggest, and takes the quickest.
Split chooseSplit(const SplitProblem &problem, const Hardware &hardware);

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H
