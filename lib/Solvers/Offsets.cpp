//===- Offsets.cpp - Places buffers in an arena ---------------------------===//

#include "shardfit/Solvers/Offsets.h"

#include "Occupancy.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

using namespace shardfit;

/// The search stops when gaps are under this fraction of the live peak.
static constexpr int64_t acceptedGapDivisor = 200;
/// Placements to spend on repairs, so small problems get many rounds.
static constexpr size_t repairPlacements = 100000;
static constexpr size_t maxRepairRounds = 48;

static int64_t alignUp(int64_t bytes, int64_t alignment) {
  return (bytes + alignment - 1) & -alignment;
}

std::vector<int64_t>
shardfit::computeLoads(std::span<const Allocation> allocations,
                       int momentCount) {
  std::vector<int64_t> loads(momentCount + 1);
  for (const Allocation &allocation : allocations) {
    if (!allocation.takesSpace())
      continue;
    loads[allocation.first] += allocation.bytes;
    loads[allocation.last + 1] -= allocation.bytes;
  }
  loads.pop_back();
  std::partial_sum(loads.begin(), loads.end(), loads.begin());
  return loads;
}

namespace {
enum class Fit : uint8_t { Tightest, Lowest };

class Packer {
public:
  explicit Packer(std::span<const Allocation> allocations);
  ArenaLayout pack();

private:
  bool isGoodEnough() const {
    return best.bytes - peak <= peak / acceptedGapDivisor;
  }
  ArenaLayout place(const std::vector<int> &order, Fit fit) const;
  void repair(std::vector<int> order, Fit fit);

  std::span<const Allocation> allocations;
  /// Sizes rounded up to the alignment, so that neighbours touch and merge.
  std::vector<Allocation> padded;
  std::vector<int> placeable;
  int momentCount = 0;
  int64_t peak = 0;
  ArenaLayout best;
};
} // namespace

Packer::Packer(std::span<const Allocation> allocations)
    : allocations(allocations), padded(allocations.begin(), allocations.end()) {
  for (int index = 0; index < std::ssize(padded); ++index) {
    Allocation &allocation = padded[index];
    if (!allocation.takesSpace())
      continue;
    allocation.bytes = alignUp(allocation.bytes, allocation.alignment);
    momentCount = std::max(momentCount, allocation.last + 1);
    placeable.push_back(index);
  }
  for (int64_t load : computeLoads(padded, momentCount))
    peak = std::max(peak, load);
}

static int64_t findGap(const std::vector<AddressRange> &inUse,
                       const Allocation &allocation, Fit fit) {
  int64_t top = 0, bestOffset = -1;
  int64_t bestGap = std::numeric_limits<int64_t>::max();
  for (AddressRange range : inUse) {
    int64_t offset = alignUp(top, allocation.alignment);
    int64_t gap = range.begin - offset;
    if (gap >= allocation.bytes && gap < bestGap) {
      if (fit == Fit::Lowest)
        return offset;
      bestGap = gap;
      bestOffset = offset;
    }
    top = std::max(top, range.end);
  }
  return bestOffset >= 0 ? bestOffset : alignUp(top, allocation.alignment);
}

ArenaLayout Packer::place(const std::vector<int> &order, Fit fit) const {
  ArenaLayout layout{std::vector<int64_t>(padded.size())};
  Occupancy occupancy(momentCount);
  for (int index : order) {
    const Allocation &allocation = padded[index];
    int64_t offset =
        findGap(occupancy.findInUse(allocation.first, allocation.last),
                allocation, fit);
    occupancy.occupy(allocation.first, allocation.last,
                     {offset, offset + allocation.bytes});
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + allocations[index].bytes);
  }
  return layout;
}

/// Places again and again, each time starting with what stuck out above the
/// live peak the time before.
void Packer::repair(std::vector<int> order, Fit fit) {
  size_t rounds =
      std::min(maxRepairRounds, repairPlacements / placeable.size());
  ArenaLayout layout = best;
  for (size_t round = 0; round < rounds && !isGoodEnough(); ++round) {
    std::vector<int> above, below;
    for (int index : order)
      (layout.offsets[index] + allocations[index].bytes > peak ? above : below)
          .push_back(index);
    order = std::move(above);
    order.insert(order.end(), below.begin(), below.end());
    layout = place(order, fit);
    if (layout.bytes < best.bytes)
      best = layout;
  }
}

ArenaLayout Packer::pack() {
  using Key = std::pair<double, double>;
  using Priority = Key (*)(double bytes, double length);
  constexpr std::array<Priority, 3> priorities = {
      [](double bytes, double length) { return Key(bytes, length); },
      [](double bytes, double length) { return Key(length, bytes); },
      [](double bytes, double length) { return Key(bytes * length, bytes); }};

  best.bytes = std::numeric_limits<int64_t>::max();
  std::vector<int> bestOrder;
  Fit bestFit = Fit::Tightest;
  for (Fit fit : {Fit::Tightest, Fit::Lowest}) {
    for (Priority priority : priorities) {
      std::vector<Key> keys;
      keys.reserve(padded.size());
      for (const Allocation &allocation : padded)
        keys.push_back(priority(static_cast<double>(allocation.bytes),
                                allocation.last - allocation.first + 1));
      std::vector<int> order = placeable;
      std::ranges::sort(order, std::greater<>(), [&](int index) {
        return std::pair(keys[index], -index);
      });
      ArenaLayout layout = place(order, fit);
      if (layout.bytes >= best.bytes)
        continue;
      best = std::move(layout);
      if (isGoodEnough())
        return best;
      bestOrder = std::move(order);
      bestFit = fit;
    }
  }
  repair(std::move(bestOrder), bestFit);
  return best;
}

ArenaLayout shardfit::assignOffsets(std::span<const Allocation> allocations) {
  return Packer(allocations).pack();
}
