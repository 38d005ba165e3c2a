//===- Overlap.h - Hides transfers behind compute ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_OVERLAP_H
#define SHARDFIT_LIB_SOLVERS_OVERLAP_H

#include "OpGraph.h"

namespace shardfit {

struct OverlapPlan {
  int64_t budget = 0;
  BlockOrders orders;
  /// No layout of the arena makes the step slower or its live bytes more.
  double seconds = 0;
  int64_t peakBytes = 0;
};

/// The live device bytes stay within `budget`, or within what the old order
/// takes where that is more. A temporary that a branch shares with other ops
/// counts as live all through it.
OverlapPlan planOverlap(const OpGraph &graph, int64_t budget);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_OVERLAP_H
