//===- RangeMax.h - Range additions and range maxima ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_RANGEMAX_H
#define SHARDFIT_LIB_SOLVERS_RANGEMAX_H

#include <cstdint>
#include <span>
#include <vector>

namespace shardfit {

/// A row of numbers, such as the live bytes at each moment. Each operation
/// takes logarithmic time. Ranges include both ends and may be empty.
class RangeMax {
public:
  explicit RangeMax(std::span<const int64_t> numbers);

  void add(int first, int last, int64_t amount);
  /// Far below zero for an empty range.
  int64_t max(int first, int last) const;
  /// The last index up to `last` whose number exceeds `floor`, or -1.
  int findLastAbove(int last, int64_t floor) const;

private:
  struct Node {
    int index, first, last;
    Node left() const { return {2 * index, first, (first + last) / 2}; }
    Node right() const { return {2 * index + 1, (first + last) / 2 + 1, last}; }
  };

  void add(Node node, int first, int last, int64_t amount);
  int64_t max(Node node, int first, int last) const;
  int findLastAbove(Node node, int last, int64_t floor) const;
  Node root() const { return {1, 0, leafCount - 1}; }

  int leafCount;
  /// A node's maximum includes its own addition, but not its ancestors'.
  std::vector<int64_t> maxima, additions;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_RANGEMAX_H
