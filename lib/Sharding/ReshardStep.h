//===- ReshardStep.h - Recognising and pricing one step ---------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_RESHARDSTEP_H
#define SHARDFIT_LIB_SHARDING_RESHARDSTEP_H

#include "shardfit/Sharding/ReshardPlanner.h"

namespace shardfit::detail {

/// The one kind of step, other than `Exchange`, that joins two layouts.
std::optional<ReshardKind> directStep(const Shape &shape, const Layout &from,
                                      const Layout &to);

/// Whether the same axes are unreduced, in the same way.
bool haveSamePartials(const Layout &left, const Layout &right);

/// The elements of a padded shard.
int64_t shardElements(const Shape &shape, const Layout &layout);

struct StepPrice {
  int64_t bytes = 0;
  double seconds = 0;
};

/// Prices the steps of one tensor.
struct StepPricer {
  const Hardware &hardware;
  const Shape &shape;
  int64_t elementBytes;

  StepPrice price(ReshardKind kind, const Layout &from, const Layout &to) const;
};

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_RESHARDSTEP_H
