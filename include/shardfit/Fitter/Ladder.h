//===- Ladder.h - Ever leaner forms of one step -----------------*- C++ -*-===//

#ifndef SHARDFIT_FITTER_LADDER_H
#define SHARDFIT_FITTER_LADDER_H

#include "shardfit/Fitter/Step.h"

#include <functional>

namespace shardfit {

struct LadderOptions {
  /// Whether a transfer can hide behind compute.
  bool overlap = true;
  /// The most bytes to offload.
  int64_t hostLimit = INT64_MAX;
};

/// Calls `onRung` with `step` and then with equivalent steps of ever lower
/// peaks, until it returns false. No budget steers this, so that a choice among
/// the rungs can only get better as the budget grows.
void descendLadder(const Step &step, const Hardware &hardware,
                   const LadderOptions &options,
                   const std::function<bool(Step)> &onRung);

} // namespace shardfit

#endif // SHARDFIT_FITTER_LADDER_H
