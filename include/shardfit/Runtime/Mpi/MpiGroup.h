//===- MpiGroup.h - The processes that a launcher started -------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_MPI_MPIGROUP_H
#define SHARDFIT_RUNTIME_MPI_MPIGROUP_H

#include "shardfit/Runtime/Core/ProcessGroup.h"

#include <memory>

namespace shardfit::runtime {

/// Loads and starts Open MPI, which a process can do once. A failure on any
/// rank, or a rank that falls silent, ends every process with exit code 1
/// within `timeoutSeconds`. Destroy the group only after all ranks have met at
/// a barrier.
std::unique_ptr<ProcessGroup> joinMpiGroup(double timeoutSeconds);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_MPI_MPIGROUP_H
