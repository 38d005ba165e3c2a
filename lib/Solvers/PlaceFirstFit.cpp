//===- PlaceFirstFit.cpp - Puts each allocation in its lowest gap ---------===//

#include "Placement.h"

#include <algorithm>

using namespace shardfit;

namespace {
struct Range {
  int64_t begin, end;
};

/// Sorted, and merged where they touch, which keeps them few.
using Ranges = std::vector<Range>;

/// The bytes that are taken, as a segment tree over moments.
class Occupancy {
public:
  explicit Occupancy(int momentCount)
      : momentCount(momentCount), nodes(2 * momentCount) {}

  int64_t place(const Allocation &allocation);

private:
  struct Node {
    /// By allocations that are split into this node, and into it or any below.
    Ranges own, all;
  };

  void collect(int begin, int end, int index, const Allocation &allocation);

  int momentCount;
  std::vector<Node> nodes;
  /// For the allocation at hand: what it must avoid, and where to note it.
  std::vector<std::span<const Range>> obstacles;
  std::vector<Ranges *> ledgers;
};
} // namespace

static void insertRange(Ranges &ranges, Range range) {
  auto first = std::ranges::lower_bound(ranges, range.begin, {}, &Range::end);
  auto last = first;
  for (; last != ranges.end() && last->begin <= range.end; ++last)
    range = {std::min(range.begin, last->begin),
             std::max(range.end, last->end)};
  if (first == last) {
    ranges.insert(first, range);
    return;
  }
  *first = range;
  ranges.erase(first + 1, last);
}

void Occupancy::collect(int begin, int end, int index,
                        const Allocation &allocation) {
  if (end <= allocation.first || allocation.last < begin)
    return;
  Node &node = nodes[index];
  bool isCovered = allocation.first <= begin && end - 1 <= allocation.last;
  if (const Ranges &taken = isCovered ? node.all : node.own; !taken.empty())
    obstacles.emplace_back(taken);
  ledgers.push_back(&node.all);
  if (isCovered) {
    ledgers.push_back(&node.own);
    return;
  }
  int middle = (begin + end) / 2;
  collect(begin, middle, index + 1, allocation);
  collect(middle, end, index + 2 * (middle - begin), allocation);
}

int64_t Occupancy::place(const Allocation &allocation) {
  obstacles.clear();
  ledgers.clear();
  collect(0, momentCount, 0, allocation);

  int64_t offset = 0;
  for (int64_t tried = -1; tried != offset;) {
    tried = offset;
    for (std::span<const Range> &left : obstacles)
      for (; !left.empty() && left.front().begin < offset + allocation.bytes;
           left = left.subspan(1))
        offset =
            std::max(offset, alignUp(left.front().end, allocation.alignment));
  }
  for (Ranges *ranges : ledgers)
    insertRange(*ranges, {offset, offset + allocation.bytes});
  return offset;
}

std::vector<int64_t>
shardfit::placeFirstFit(std::span<const Allocation> allocations,
                        std::span<const int> order) {
  std::vector<int64_t> offsets(allocations.size());
  Occupancy occupancy(
      std::ranges::max(allocations, {}, &Allocation::last).last + 1);
  for (int index : order)
    offsets[index] = occupancy.place(allocations[index]);
  return offsets;
}
