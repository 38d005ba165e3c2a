//===- RangeMax.cpp - Range additions and range maxima --------------------===//

#include "RangeMax.h"

#include <algorithm>
#include <bit>
#include <limits>

using namespace shardfit;

/// Leaves room to add to it without overflow.
static constexpr int64_t lowest = std::numeric_limits<int64_t>::min() / 2;

RangeMax::RangeMax(std::span<const int64_t> numbers)
    : leafCount(static_cast<int>(std::bit_ceil(numbers.size()))),
      maxima(2 * static_cast<size_t>(leafCount), lowest),
      additions(maxima.size()) {
  std::ranges::copy(numbers, maxima.begin() + leafCount);
  for (size_t index = leafCount - 1; index > 0; --index)
    maxima[index] = std::max(maxima[2 * index], maxima[2 * index + 1]);
}

void RangeMax::add(int first, int last, int64_t amount) {
  if (first <= last && amount != 0)
    add(root(), first, last, amount);
}

int64_t RangeMax::max(int first, int last) const {
  return first <= last ? max(root(), first, last) : lowest;
}

int RangeMax::findLastAbove(int last, int64_t floor) const {
  return findLastAbove(root(), last, floor);
}

void RangeMax::add(Node node, int first, int last, int64_t amount) {
  if (last < node.first || node.last < first)
    return;
  if (first <= node.first && node.last <= last) {
    maxima[node.index] += amount;
    additions[node.index] += amount;
    return;
  }
  add(node.left(), first, last, amount);
  add(node.right(), first, last, amount);
  maxima[node.index] =
      additions[node.index] +
      std::max(maxima[node.left().index], maxima[node.right().index]);
}

int64_t RangeMax::max(Node node, int first, int last) const {
  if (last < node.first || node.last < first)
    return lowest;
  if (first <= node.first && node.last <= last)
    return maxima[node.index];
  return additions[node.index] + std::max(max(node.left(), first, last),
                                          max(node.right(), first, last));
}

int RangeMax::findLastAbove(Node node, int last, int64_t floor) const {
  if (last < node.first || maxima[node.index] <= floor)
    return -1;
  if (node.first == node.last)
    return node.first;
  floor -= additions[node.index];
  int found = findLastAbove(node.right(), last, floor);
  return found >= 0 ? found : findLastAbove(node.left(), last, floor);
}
