//===- ReshardPlanner.h - The cheapest way between layouts ------*- C++ -*-===//

#ifndef SHARDFIT_SHARDING_RESHARDPLANNER_H
#define SHARDFIT_SHARDING_RESHARDPLANNER_H

#include "shardfit/Sharding/CostModel.h"

#include <memory>

namespace shardfit {

/// One change of layout. All but `Permute` and `Exchange` touch only the minor
/// end of a dimension's axes, and need its blocks to nest: the side with fewer
/// axes has none, or its block is exactly a whole number of the other's.
enum class ReshardKind : uint8_t {
  /// Unused axes join any dimensions. Nothing moves.
  Slice,
  /// Unused axes become unreduced: the first device along them keeps the value
  /// and the others hold the identity. Nothing moves.
  Unreduce,
  /// Axes leave one dimension.
  AllGather,
  /// Unreduced axes join one dimension.
  ReduceScatter,
  /// Unreduced axes are dropped.
  AllReduce,
  /// Axes leave one dimension and join another, in the same order.
  AllToAll,
  /// The same axes are rearranged, and each dimension keeps its block count.
  Permute,
  /// Any change of `dims`, by `Exchange::between`.
  Exchange,
};

/// Whether one step of `kind` takes a tensor from one layout to the other.
bool isReshardStep(ReshardKind kind, const Shape &shape, const Layout &from,
                   const Layout &to);

struct ReshardStep {
  ReshardKind kind;
  Layout result;
  int64_t bytes = 0;
  double seconds = 0;
};

/// What a step that `isReshardStep` accepts costs, packing included.
ReshardStep priceReshardStep(const Hardware &hardware, ReshardKind kind,
                             const Shape &shape, int64_t elementBytes,
                             const Layout &from, const Layout &to);

struct ReshardPlan {
  std::vector<ReshardStep> steps;
  int64_t bytes = 0;
  double seconds = 0;
};

/// Finds and caches shortest paths. Any two axes that it sees are either equal
/// or independent digits.
///
/// The quickest path wins; ties go to fewer bytes, then fewer steps, then fewer
/// exchanges. On hardware with no latencies, bytes rank before time. No layout
/// on the way has a larger shard than both ends, or an axis that neither has.
class ReshardPlanner {
public:
  explicit ReshardPlanner(const Hardware &hardware);
  ~ReshardPlanner();

  /// There is always a plan, and it lives as long as the planner.
  const ReshardPlan &plan(const Shape &shape, int64_t elementBytes,
                          const Layout &from, const Layout &to);

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace shardfit

#endif // SHARDFIT_SHARDING_RESHARDPLANNER_H
