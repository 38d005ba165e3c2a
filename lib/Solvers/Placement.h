//===- Placement.h - Ways to place allocations ------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_PLACEMENT_H
#define SHARDFIT_LIB_SOLVERS_PLACEMENT_H

#include "shardfit/Solvers/Offsets.h"

namespace shardfit {

// The allocations given to these all take space, and each size is a multiple of
// its alignment. They return the offsets.

inline int64_t alignUp(int64_t bytes, int64_t alignment) {
  return (bytes + alignment - 1) & -alignment;
}

/// Again and again, takes the lowest flat stretch of the arena's top, and puts
/// on it the first allocation in `order` whose life fits there.
std::vector<int64_t> placeBottomUp(std::span<const Allocation> allocations,
                                   std::span<const int> order);

/// Stacks what is live at the moment `peak` with no gaps, and from there sweeps
/// forward and backward in time, keeping like lives side by side.
std::vector<int64_t> placeFromPeak(std::span<const Allocation> allocations,
                                   int peak);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_PLACEMENT_H
