//===- PlaceBottomUp.cpp - Fills the arena level by level -----------------===//

#include "Placement.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

using namespace shardfit;

static constexpr int noRank = std::numeric_limits<int>::max();

namespace {
/// The allocations left to place, as a k-d tree over first and last moments.
/// The root of the nodes from `begin` to `end` is the one in the middle.
class Candidates {
public:
  Candidates(std::span<const Allocation> allocations,
             std::span<const int> order)
      : nodeOfRank(order.size()) {
    for (int rank = 0; rank < std::ssize(order); ++rank)
      nodes.push_back({allocations[order[rank]].first,
                       allocations[order[rank]].last, rank});
    build(0, getSize(), true);
  }

  /// Removes the earliest in the order that lives within the moments, and
  /// returns its place in the order, or `noRank`.
  int take(int first, int last) {
    int rank = noRank;
    search(0, getSize(), first, last, rank);
    if (rank != noRank)
      remove(0, getSize(), nodeOfRank[rank]);
    return rank;
  }

private:
  struct Node {
    int first = -1, last = noRank, rank = noRank;
    /// Over what is left of the subtree.
    int latestFirst = -1, earliestLast = noRank, bestRank = noRank;
  };

  int getSize() const { return static_cast<int>(nodes.size()); }
  Node getRoot(int begin, int end) const {
    return begin < end ? nodes[(begin + end) / 2] : Node{};
  }

  void summarize(int begin, int end) {
    int middle = (begin + end) / 2;
    Node &node = nodes[middle];
    Node left = getRoot(begin, middle), right = getRoot(middle + 1, end);
    node.latestFirst =
        std::max({node.first, left.latestFirst, right.latestFirst});
    node.earliestLast =
        std::min({node.last, left.earliestLast, right.earliestLast});
    node.bestRank = std::min({node.rank, left.bestRank, right.bestRank});
  }

  void build(int begin, int end, bool splitsByFirst) {
    if (begin == end)
      return;
    int middle = (begin + end) / 2;
    std::ranges::nth_element(nodes.begin() + begin, nodes.begin() + middle,
                             nodes.begin() + end, {}, [&](const Node &node) {
                               return splitsByFirst ? node.first : node.last;
                             });
    nodeOfRank[nodes[middle].rank] = middle;
    build(begin, middle, !splitsByFirst);
    build(middle + 1, end, !splitsByFirst);
    summarize(begin, end);
  }

  void search(int begin, int end, int first, int last, int &rank) const {
    Node node = getRoot(begin, end);
    if (node.bestRank >= rank || node.latestFirst < first ||
        node.earliestLast > last)
      return;
    if (first <= node.first && node.last <= last)
      rank = std::min(rank, node.rank);
    int middle = (begin + end) / 2;
    bool prefersLeft = getRoot(begin, middle).bestRank == node.bestRank;
    for (bool goesLeft : {prefersLeft, !prefersLeft})
      search(goesLeft ? begin : middle + 1, goesLeft ? middle : end, first,
             last, rank);
  }

  void remove(int begin, int end, int index) {
    int middle = (begin + end) / 2;
    if (index == middle)
      nodes[middle] = {};
    else if (index < middle)
      remove(begin, middle, index);
    else
      remove(middle + 1, end, index);
    summarize(begin, end);
  }

  std::vector<Node> nodes;
  std::vector<int> nodeOfRank;
};

/// The top of what has been placed, as flat ledges over time.
class Skyline {
public:
  struct Ledge {
    int first, last;
    int64_t height;
  };

  explicit Skyline(int momentCount) : heights{{-1, wall}, {momentCount, wall}} {
    add(0, 0);
  }

  Ledge getLowest() const {
    auto [height, first] = *byHeight.begin();
    return {first, heights.upper_bound(first)->first - 1, height};
  }

  int64_t getLowerNeighbour(Ledge ledge) const {
    return std::min(getHeight(ledge.first - 1), getHeight(ledge.last + 1));
  }

  /// Raises some or all of the lowest ledge.
  void raise(int first, int last, int64_t height) {
    Ledge ledge = getLowest();
    if (last < ledge.last)
      add(last + 1, ledge.height);
    else if (getHeight(last + 1) == height)
      erase(last + 1);
    if (first == ledge.first)
      erase(first);
    if (getHeight(first - 1) != height)
      add(first, height);
  }

private:
  static constexpr int64_t wall = std::numeric_limits<int64_t>::max();

  int64_t getHeight(int moment) const {
    return std::prev(heights.upper_bound(moment))->second;
  }
  void add(int first, int64_t height) {
    heights[first] = height;
    byHeight.emplace(height, first);
  }
  void erase(int first) {
    byHeight.erase({heights.extract(first).mapped(), first});
  }

  std::map<int, int64_t> heights;
  std::set<std::pair<int64_t, int>> byHeight;
};
} // namespace

std::vector<int64_t>
shardfit::placeBottomUp(std::span<const Allocation> allocations,
                        std::span<const int> order) {
  std::vector<int64_t> offsets(allocations.size());
  Candidates candidates(allocations, order);
  Skyline skyline(std::ranges::max(allocations, {}, &Allocation::last).last +
                  1);
  for (size_t placed = 0; placed < order.size();) {
    Skyline::Ledge ledge = skyline.getLowest();
    int rank = candidates.take(ledge.first, ledge.last);
    if (rank == noRank) {
      skyline.raise(ledge.first, ledge.last, skyline.getLowerNeighbour(ledge));
      continue;
    }
    const Allocation &allocation = allocations[order[rank]];
    int64_t offset = alignUp(ledge.height, allocation.alignment);
    skyline.raise(allocation.first, allocation.last, offset + allocation.bytes);
    offsets[order[rank]] = offset;
    ++placed;
  }
  return offsets;
}
