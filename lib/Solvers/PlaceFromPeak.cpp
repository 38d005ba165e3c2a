//===- PlaceFromPeak.cpp - Sweeps outward from the peak -------------------===//

#include "Placement.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <tuple>

using namespace shardfit;

/// How many of the tightest gaps compete, besides the widest.
static constexpr int gapsConsidered = 8;
static constexpr int never = std::numeric_limits<int>::max();

namespace {
/// The arena at one moment of a sweep.
class Arena {
public:
  explicit Arena(int64_t height) : blocks{{-1, {0}}, {height, {height}}} {
    gaps.emplace(height, 0);
  }

  void occupy(int64_t offset, const Allocation &allocation);
  void freeBefore(int moment);
  int64_t choosePlace(const Allocation &allocation) const;

private:
  struct Block {
    int64_t end;
    int last = never;
  };
  using Blocks = std::map<int64_t, Block>;
  /// Its size, then its offset.
  using Gap = std::pair<int64_t, int64_t>;

  static Gap getGapBelow(Blocks::const_iterator block) {
    int64_t begin = std::prev(block)->second.end;
    return {block->first - begin, begin};
  }

  /// By offset, with a wall at each end.
  Blocks blocks;
  /// There is one, perhaps empty, below each block.
  std::set<Gap> gaps;
  std::set<std::pair<int, int64_t>> deaths;
};
} // namespace

void Arena::occupy(int64_t offset, const Allocation &allocation) {
  int64_t end = offset + allocation.bytes;
  auto above = end > blocks.rbegin()->first ? std::prev(blocks.end())
                                            : blocks.upper_bound(offset);
  gaps.erase(getGapBelow(above));
  if (end > above->first) {
    blocks.erase(above);
    above = blocks.emplace(end, Block{end}).first;
  }
  auto block = blocks.emplace_hint(above, offset, Block{end, allocation.last});
  gaps.insert({getGapBelow(block), getGapBelow(above)});
  deaths.emplace(allocation.last, offset);
}

void Arena::freeBefore(int moment) {
  while (!deaths.empty() && deaths.begin()->first < moment) {
    auto block = blocks.find(deaths.extract(deaths.begin()).value().second);
    gaps.erase(getGapBelow(block));
    gaps.erase(getGapBelow(std::next(block)));
    gaps.insert(getGapBelow(blocks.erase(block)));
  }
}

/// Beside the neighbour that outlives it by least: then stacks form, which
/// leave no holes as they shrink. With no gap, the arena grows.
int64_t Arena::choosePlace(const Allocation &allocation) const {
  int64_t best = alignUp(getGapBelow(std::prev(blocks.end())).second,
                         allocation.alignment);
  std::optional<std::pair<bool, int>> bestRank;
  auto consider = [&](Gap gap) {
    auto above = blocks.upper_bound(gap.second), below = std::prev(above);
    int64_t low = alignUp(gap.second, allocation.alignment);
    int64_t high = (above->first - allocation.bytes) & -allocation.alignment;
    if (low > high)
      return;
    for (auto [offset, neighbour] : {std::pair(low, below), {high, above}}) {
      int margin = neighbour->second.last - allocation.last;
      std::pair rank(margin < 0, std::abs(margin));
      if (!bestRank || rank < *bestRank) {
        bestRank = rank;
        best = offset;
      }
    }
  };
  auto gap = gaps.lower_bound({allocation.bytes, 0});
  for (int count = 0; count < gapsConsidered && gap != gaps.end(); ++count)
    consider(*gap++);
  if (gap != gaps.end())
    consider(*gaps.rbegin());
  return best;
}

/// Places what begins after `peak`, around the `stacked` ones.
static void sweepForward(std::span<const Allocation> allocations, int peak,
                         std::span<const int> stacked, int64_t height,
                         std::vector<int64_t> &offsets) {
  Arena arena(height);
  for (int index : stacked)
    arena.occupy(offsets[index], allocations[index]);
  std::vector<int> later;
  for (int index = 0; index < std::ssize(allocations); ++index)
    if (allocations[index].first > peak)
      later.push_back(index);
  std::ranges::sort(later, {}, [&](int index) {
    return std::tuple(allocations[index].first, -allocations[index].last,
                      index);
  });
  for (int index : later) {
    arena.freeBefore(allocations[index].first);
    offsets[index] = arena.choosePlace(allocations[index]);
    arena.occupy(offsets[index], allocations[index]);
  }
}

std::vector<int64_t>
shardfit::placeFromPeak(std::span<const Allocation> allocations, int peak) {
  std::vector<int> stacked;
  int end = 0;
  for (int index = 0; index < std::ssize(allocations); ++index) {
    end = std::max(end, allocations[index].last);
    if (allocations[index].first <= peak && peak <= allocations[index].last)
      stacked.push_back(index);
  }
  std::ranges::sort(stacked, {}, [&](int index) {
    return std::pair(allocations[index].first - allocations[index].last, index);
  });
  std::vector<int64_t> offsets(allocations.size());
  int64_t height = 0;
  for (int index : stacked) {
    offsets[index] = alignUp(height, allocations[index].alignment);
    height = offsets[index] + allocations[index].bytes;
  }
  sweepForward(allocations, peak, stacked, height, offsets);

  std::vector<Allocation> mirrored;
  mirrored.reserve(allocations.size());
  for (const Allocation &allocation : allocations)
    mirrored.push_back({allocation.bytes, allocation.alignment,
                        end - allocation.last, end - allocation.first});
  sweepForward(mirrored, end - peak, stacked, height, offsets);
  return offsets;
}
