//===- CpuBackend.h - Devices as CPU threads --------------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CPU_CPUBACKEND_H
#define SHARDFIT_RUNTIME_CPU_CPUBACKEND_H

#include "shardfit/Runtime/Core/Program.h"
#include "shardfit/Runtime/Run.h"

namespace shardfit::runtime {

std::unique_ptr<Backend> createCpuBackend(const Program &program,
                                          const RunOptions &options);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CPU_CPUBACKEND_H
