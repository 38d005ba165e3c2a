//===- Overlap.h - Hides transfers behind compute ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_OVERLAP_H
#define SHARDFIT_LIB_SOLVERS_OVERLAP_H

#include "OpGraph.h"

namespace shardfit {

struct OverlapPlan {
  /// The ops moved, and the lives stretched until transfers have finished.
  Timeline timeline;
  /// Assumes that any reuse of the arena makes an op wait.
  double seconds = 0;
  int64_t peakBytes = 0;
};

/// Schedules each run by playing its streams. The live device bytes stay within
/// `budget`, which must be at least the peak of `loads`, those of `timeline`.
OverlapPlan planOverlap(const Timeline &timeline, const OpGraph &graph,
                        std::span<const int64_t> loads, int64_t budget);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_OVERLAP_H
