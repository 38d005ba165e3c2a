//===- Placement.h - Ways to fill an arena ----------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_PLACEMENT_H
#define SHARDFIT_LIB_SOLVERS_PLACEMENT_H

#include "shardfit/Solvers/Offsets.h"

namespace shardfit {

inline int64_t alignUp(int64_t bytes, int64_t alignment) {
  return (bytes + alignment - 1) & -alignment;
}

/// Again and again, takes the lowest flat stretch of the arena's top, and puts
/// on it the first allocation in `order` whose life fits there. All must take
/// space, and each size must be a multiple of its alignment. Returns the
/// offsets.
std::vector<int64_t> placeBottomUp(std::span<const Allocation> allocations,
                                   std::span<const int> order);

/// Puts each allocation of `order` in turn at the lowest offset that is free
/// for its whole life. It asks the same of the allocations.
std::vector<int64_t> placeFirstFit(std::span<const Allocation> allocations,
                                   std::span<const int> order);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_PLACEMENT_H
