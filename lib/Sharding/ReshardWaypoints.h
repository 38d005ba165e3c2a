//===- ReshardWaypoints.h - The layouts a reshard may visit -----*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_RESHARDWAYPOINTS_H
#define SHARDFIT_LIB_SHARDING_RESHARDWAYPOINTS_H

#include "shardfit/Sharding/Layout.h"

namespace shardfit::detail {

/// Layouts over the axes of `from` and `to`, with shards no larger than the
/// larger of theirs: all such layouts where they are few, and otherwise those
/// on the likely ways. `from` is first and `to` second, and some path of steps
/// joins them.
std::vector<Layout> waypointsBetween(const Shape &shape, const Layout &from,
                                     const Layout &to);

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_RESHARDWAYPOINTS_H
