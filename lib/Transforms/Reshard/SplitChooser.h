//===- SplitChooser.h - The cheapest way to split one op --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H
#define SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H

#include "shardfit/Dialect/Shardfit/ShardingRule.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

/// Below this, gathering a tensor costs no more than any collective's latency.
constexpr int64_t notableGatherBytes = 4096;

struct SplitProblem {
  struct Tensor {
    llvm::ArrayRef<int64_t> shape;
    int64_t elementBytes = 0;
    /// The layouts that an operand is at hand in, or that a result is wanted
    /// in.
    llvm::SmallVector<Layout, 2> layouts;
    /// The axes that split an operand in every form in which it exists.
    AxisList splitAxes;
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

/// Tries the splits that the op's tensors suggest, and takes the quickest. Its
/// price is worked out only if `seconds` asks for it.
Split chooseSplit(const SplitProblem &problem, const Hardware &hardware,
                  double *seconds);

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESHARD_SPLITCHOOSER_H
