//===- ReshardSteps.h - One step of a reshard, on shards --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_PARTITION_RESHARDSTEPS_H
#define SHARDFIT_LIB_TRANSFORMS_PARTITION_RESHARDSTEPS_H

#include "shardfit/Rules/ShardBuilder.h"

namespace shardfit {

/// Takes the builder's one operand to the layout of its one result.
mlir::Value buildReshardStep(ShardBuilder &builder, ReshardKind kind);

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_PARTITION_RESHARDSTEPS_H
