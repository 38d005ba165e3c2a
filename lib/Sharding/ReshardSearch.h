//===- ReshardSearch.h - A* over layouts ------------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_RESHARDSEARCH_H
#define SHARDFIT_LIB_SHARDING_RESHARDSEARCH_H

#include "ReshardStep.h"

namespace shardfit::detail {

/// The cheapest steps between two different layouts, through their waypoints.
std::vector<ReshardStep> searchReshard(const StepPricer &pricer,
                                       const Layout &from, const Layout &to);

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_RESHARDSEARCH_H
