//===- StorageLoads.h - The memory that a storage plan holds ----*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_STORAGELOADS_H
#define SHARDFIT_LIB_SOLVERS_STORAGELOADS_H

#include "shardfit/Solvers/Offsets.h"
#include "shardfit/Solvers/Storage.h"

namespace shardfit {

/// One for each temporary, in steps. Those of another memory take no space.
std::vector<Allocation> findTemporaryLives(const TaskGraph &graph,
                                           const StoragePlan &plan,
                                           Memory memory);

/// The bytes of temporaries and scratch in `memory` at each step.
std::vector<int64_t> computeLoads(const TaskGraph &graph,
                                  const StoragePlan &plan, Memory memory);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_STORAGELOADS_H
