//===- Occupancy.h - The addresses in use over time -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_OCCUPANCY_H
#define SHARDFIT_LIB_SOLVERS_OCCUPANCY_H

#include <cstdint>
#include <vector>

namespace shardfit {

struct AddressRange {
  int64_t begin = 0, end = 0;
};

/// A segment tree over time whose nodes hold merged address ranges. Buffers
/// that lie side by side count as one, so a query does not pay for each of the
/// thousands of activations that are live beside a short-lived buffer.
class Occupancy {
public:
  explicit Occupancy(int momentCount);

  void occupy(int first, int last, AddressRange range);

  /// The ranges in use at any moment from `first` to `last`, sorted by their
  /// beginnings. They may overlap. Valid until the next call.
  const std::vector<AddressRange> &findInUse(int first, int last);

private:
  struct Node {
    /// In use at all of the node's moments, and at any of them.
    std::vector<AddressRange> throughout, sometime;
  };

  template <typename Whole, typename Partial>
  void visitNodes(int first, int last, Whole whole, Partial partial);

  int leafCount;
  std::vector<Node> nodes;
  std::vector<AddressRange> found;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_OCCUPANCY_H
