//===- Occupancy.cpp - The addresses in use over time ---------------------===//

#include "Occupancy.h"

#include <algorithm>
#include <bit>

using namespace shardfit;

static void insertMerging(std::vector<AddressRange> &ranges,
                          AddressRange range) {
  auto first =
      std::ranges::lower_bound(ranges, range.begin, {}, &AddressRange::end);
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

Occupancy::Occupancy(int momentCount)
    : leafCount(
          static_cast<int>(std::bit_ceil(static_cast<unsigned>(momentCount)))),
      nodes(2 * static_cast<size_t>(leafCount)) {}

/// Calls `whole` on the nodes that tile the moments, and `partial` on the
/// ancestors of both ends, which include every ancestor of those nodes.
template <typename Whole, typename Partial>
void Occupancy::visitNodes(int first, int last, Whole whole, Partial partial) {
  first += leafCount;
  last += leafCount;
  for (int low = first, high = last + 1; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1)
      whole(nodes[low++]);
    if (high % 2 == 1)
      whole(nodes[--high]);
  }
  for (first /= 2, last /= 2; first > 0; first /= 2, last /= 2) {
    partial(nodes[first]);
    if (last != first)
      partial(nodes[last]);
  }
}

void Occupancy::occupy(int first, int last, AddressRange range) {
  visitNodes(
      first, last,
      [&](Node &node) {
        insertMerging(node.throughout, range);
        insertMerging(node.sometime, range);
      },
      [&](Node &node) { insertMerging(node.sometime, range); });
}

const std::vector<AddressRange> &Occupancy::findInUse(int first, int last) {
  found.clear();
  auto append = [&](const std::vector<AddressRange> &ranges) {
    found.insert(found.end(), ranges.begin(), ranges.end());
  };
  visitNodes(
      first, last, [&](const Node &node) { append(node.sometime); },
      [&](const Node &node) { append(node.throughout); });
  std::ranges::sort(found, {}, &AddressRange::begin);
  return found;
}
