//===- Offsets.cpp - Places buffers in an arena ---------------------------===//

#include "shardfit/Solvers/Offsets.h"

#include "Placement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

using namespace shardfit;

/// The search stops when gaps are under this fraction of the live peak.
static constexpr int64_t acceptedGapDivisor = 200;
/// Small problems get many rounds of repair, and large ones few.
static constexpr size_t repairPlacements = 150000, repairsPerAllocation = 8;

/// By area, mostly by size, and mostly by length. Square roots are exact to the
/// last bit, so every machine finds the same layout.
using Weigh = double (*)(double bytes, double length);
static constexpr std::array<Weigh, 3> weighings = {
    [](double bytes, double length) { return bytes * length; },
    [](double bytes, double length) {
      return bytes * std::sqrt(std::sqrt(length));
    },
    [](double bytes, double length) {
      return length * std::sqrt(std::sqrt(bytes));
    }};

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
struct Attempt {
  std::vector<int64_t> offsets;
  int64_t height = 0;
  /// Heavier allocations were placed first.
  std::vector<double> weights;
};

class Packer {
public:
  explicit Packer(std::span<const Allocation> allocations);
  ArenaLayout pack() &&;

private:
  bool isGoodEnough() const {
    return best.bytes - peakBytes <= peakBytes / acceptedGapDivisor;
  }
  Attempt measure(std::vector<int64_t> offsets);
  Attempt placeByWeight(std::vector<double> weights);
  void repair(Attempt current);

  std::span<const Allocation> allocations;
  /// Those that take space, rounded up so that neighbours touch and merge.
  std::vector<Allocation> padded;
  std::vector<int> originals;
  int64_t peakBytes = 0;
  ArenaLayout best;
};
} // namespace

Packer::Packer(std::span<const Allocation> allocations)
    : allocations(allocations), best{std::vector<int64_t>(allocations.size())} {
  for (int index = 0; index < std::ssize(allocations); ++index) {
    if (!allocations[index].takesSpace())
      continue;
    Allocation &allocation = padded.emplace_back(allocations[index]);
    allocation.bytes = alignUp(allocation.bytes, allocation.alignment);
    originals.push_back(index);
  }
}

/// Also keeps the offsets if they are the best so far.
Attempt Packer::measure(std::vector<int64_t> offsets) {
  int64_t height = 0;
  for (size_t index = 0; index < offsets.size(); ++index)
    height =
        std::max(height, offsets[index] + allocations[originals[index]].bytes);
  if (height < best.bytes) {
    best.bytes = height;
    for (size_t index = 0; index < offsets.size(); ++index)
      best.offsets[originals[index]] = offsets[index];
  }
  return {std::move(offsets), height};
}

Attempt Packer::placeByWeight(std::vector<double> weights) {
  std::vector<int> order(padded.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](int index) { return std::pair(-weights[index], index); });
  Attempt attempt = measure(placeBottomUp(padded, order));
  attempt.weights = std::move(weights);
  return attempt;
}

/// Favours what sticks out above the live peak, shakes the rest a little, and
/// goes on from there unless the arena has grown.
void Packer::repair(Attempt current) {
  std::mt19937 random(padded.size());
  auto roll = [&] { return static_cast<double>(random() % 1024) / 1024; };
  size_t rounds = std::min(repairPlacements / padded.size(),
                           repairsPerAllocation * padded.size());
  for (size_t round = 0; round < rounds && !isGoodEnough(); ++round) {
    std::vector<double> weights = current.weights;
    for (size_t index = 0; index < padded.size(); ++index) {
      if (current.offsets[index] + padded[index].bytes > peakBytes)
        weights[index] *= 1 + 3 * roll();
      else if (random() % 8 == 0)
        weights[index] *= 0.5 + roll();
    }
    Attempt attempt = placeByWeight(std::move(weights));
    if (attempt.height <= current.height)
      current = std::move(attempt);
  }
}

ArenaLayout Packer::pack() && {
  if (padded.empty())
    return std::move(best);
  std::vector<int64_t> loads = computeLoads(
      padded, std::ranges::max(padded, {}, &Allocation::last).last + 1);
  auto peak = std::ranges::max_element(loads);
  peakBytes = *peak;
  best.bytes = std::numeric_limits<int64_t>::max();
  measure(placeFromPeak(padded, static_cast<int>(peak - loads.begin())));

  Attempt lowest{.height = std::numeric_limits<int64_t>::max()};
  for (Weigh weigh : weighings) {
    if (isGoodEnough())
      break;
    std::vector<double> weights;
    weights.reserve(padded.size());
    for (const Allocation &allocation : padded)
      weights.push_back(weigh(static_cast<double>(allocation.bytes),
                              allocation.last - allocation.first + 1));
    Attempt attempt = placeByWeight(std::move(weights));
    if (attempt.height < lowest.height)
      lowest = std::move(attempt);
  }
  repair(std::move(lowest));
  return std::move(best);
}

ArenaLayout shardfit::assignOffsets(std::span<const Allocation> allocations) {
  return Packer(allocations).pack();
}
