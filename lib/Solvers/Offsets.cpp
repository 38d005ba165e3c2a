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

namespace {
/// Ranks an allocation by the time that it spends near the peak, where a gap
/// would raise the arena, and less so by its size.
struct Weighing {
  /// A moment counts if its load is within this share of the peak.
  double depth;
  /// The size counts with this many square roots taken. They are exact to the
  /// last bit, so every machine finds the same layout.
  int sizeRoots;
};

struct Limits {
  /// The search stops when gaps are under this fraction of the live peak.
  int64_t acceptedGapDivisor;
  /// Small problems get many attempts, and large ones few.
  size_t placements, leastAttempts;
};
} // namespace

static constexpr std::array<Weighing, 6> weighings = {
    {{0.08, 2}, {0.3, 2}, {0.04, 0}, {0.15, 1}, {0.04, 3}, {1, 0}}};
static constexpr Limits quickLimits{100, 10000, 2};
static constexpr Limits thoroughLimits{200, 60000, weighings.size()};
static constexpr size_t attemptsPerAllocation = 8;
/// First fit is tried once this many weighings have left gaps above this
/// fraction of the live peak. Both efforts get that far alike.
static constexpr size_t weighingsBeforeFirstFit = 2;
static constexpr int64_t wideGapDivisor = 50;
static constexpr int firstFitRounds = 2;
/// What a moment far from the peak counts for.
static constexpr double leastUrgency = 1e-3;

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
  Packer(std::span<const Allocation> allocations, Limits limits);
  ArenaLayout pack() &&;

private:
  bool isDone() const {
    return attemptsLeft == 0 ||
           best.bytes - peakBytes <= peakBytes / limits.acceptedGapDivisor;
  }
  bool hasWideGaps() const {
    return best.bytes - peakBytes > peakBytes / wideGapDivisor;
  }
  std::vector<double> weigh(Weighing weighing) const;
  Attempt measure(std::vector<int64_t> offsets);
  Attempt placeByWeight(std::vector<double> weights);
  void tryFirstFit();
  void repair(Attempt current);

  std::span<const Allocation> allocations;
  Limits limits;
  /// Those that take space, rounded up so that neighbours touch and merge.
  std::vector<Allocation> padded;
  std::vector<int> originals;
  std::vector<int64_t> loads;
  int64_t peakBytes = 0;
  size_t attemptsLeft = 0;
  ArenaLayout best;
};
} // namespace

Packer::Packer(std::span<const Allocation> allocations, Limits limits)
    : allocations(allocations), limits(limits),
      best{std::vector<int64_t>(allocations.size())} {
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

std::vector<double> Packer::weigh(Weighing weighing) const {
  double depthBytes = weighing.depth * static_cast<double>(peakBytes);
  std::vector<double> urgencyBefore(1);
  for (int64_t load : loads) {
    double nearness =
        std::max(0.0, 1 - static_cast<double>(peakBytes - load) / depthBytes);
    double urgency = nearness * nearness;
    urgencyBefore.push_back(urgencyBefore.back() + urgency + leastUrgency);
  }
  std::vector<double> weights;
  weights.reserve(padded.size());
  for (const Allocation &allocation : padded) {
    auto size = static_cast<double>(allocation.bytes);
    for (int root = 0; root < weighing.sizeRoots; ++root)
      size = std::sqrt(size);
    weights.push_back(size * (urgencyBefore[allocation.last + 1] -
                              urgencyBefore[allocation.first]));
  }
  return weights;
}

static std::vector<int> sortHeaviestFirst(const std::vector<double> &weights) {
  std::vector<int> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](int index) { return std::pair(-weights[index], index); });
  return order;
}

Attempt Packer::placeByWeight(std::vector<double> weights) {
  --attemptsLeft;
  Attempt attempt = measure(placeBottomUp(padded, sortHeaviestFirst(weights)));
  attempt.weights = std::move(weights);
  return attempt;
}

/// Filling from the bottom leaves long lives for last, on a jagged top, if the
/// load stays near its peak. First fit can put them low, and the small ones in
/// the holes between.
void Packer::tryFirstFit() {
  constexpr Weighing byArea{0.15, 0};
  std::vector<double> weights = weigh(byArea);
  // By the square of the size, and then by its cube.
  for (int power = 2; power <= 3; ++power) {
    for (size_t index = 0; index < padded.size(); ++index)
      weights[index] *= static_cast<double>(padded[index].bytes);
    std::vector<double> favoured = weights;
    for (int round = 0; round < firstFitRounds && hasWideGaps(); ++round) {
      Attempt attempt =
          measure(placeFirstFit(padded, sortHeaviestFirst(favoured)));
      for (size_t index = 0; index < padded.size(); ++index)
        if (int64_t excess = attempt.offsets[index] +
                             allocations[originals[index]].bytes - peakBytes;
            excess > 0)
          favoured[index] *=
              1 + 3 * static_cast<double>(excess) /
                      static_cast<double>(attempt.height - peakBytes);
    }
  }
}

/// Favours what sticks out above the live peak, shakes the rest a little, and
/// goes on from there unless the arena has grown.
void Packer::repair(Attempt current) {
  std::mt19937 random(padded.size());
  auto roll = [&] { return static_cast<double>(random() % 1024) / 1024; };
  while (!isDone()) {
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
  loads = computeLoads(
      padded, std::ranges::max(padded, {}, &Allocation::last).last + 1);
  peakBytes = std::ranges::max(loads);
  best.bytes = std::numeric_limits<int64_t>::max();
  attemptsLeft = std::max(limits.leastAttempts,
                          std::min(limits.placements / padded.size(),
                                   attemptsPerAllocation * padded.size()));

  Attempt lowest{.height = std::numeric_limits<int64_t>::max()};
  for (size_t tried = 0; tried < weighings.size() && !isDone(); ++tried) {
    Attempt attempt = placeByWeight(weigh(weighings[tried]));
    if (attempt.height < lowest.height)
      lowest = std::move(attempt);
    if (tried + 1 == weighingsBeforeFirstFit && hasWideGaps())
      tryFirstFit();
  }
  repair(std::move(lowest));
  return std::move(best);
}

ArenaLayout shardfit::assignOffsets(std::span<const Allocation> allocations,
                                    Effort effort) {
  return Packer(allocations,
                effort == Effort::Quick ? quickLimits : thoroughLimits)
      .pack();
}
