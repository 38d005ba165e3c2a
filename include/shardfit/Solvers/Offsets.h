//===- Offsets.h - Places buffers in an arena -------------------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_OFFSETS_H
#define SHARDFIT_SOLVERS_OFFSETS_H

#include <cstdint>
#include <span>
#include <vector>

namespace shardfit {

/// Bytes that are live from moment `first` to moment `last`, both included.
/// Moments count from zero.
struct Allocation {
  int64_t bytes = 0;
  /// A power of two.
  int64_t alignment = 1;
  int first = 0, last = -1;

  bool takesSpace() const { return bytes > 0 && first <= last; }
};

struct ArenaLayout {
  /// Zero for an allocation that takes no space.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// A thorough search goes on where a quick one stops, so it is never worse.
enum class Effort : uint8_t { Quick, Thorough };

/// Gives disjoint bytes to allocations that share a moment, in a small arena.
ArenaLayout assignOffsets(std::span<const Allocation> allocations,
                          Effort effort = Effort::Thorough);

/// The live bytes at each of the first `momentCount` moments, which must
/// include every allocation's last.
std::vector<int64_t> computeLoads(std::span<const Allocation> allocations,
                                  int momentCount);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_OFFSETS_H
