//===- Execute.h - Steps of a program on a back end -------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_EXECUTE_H
#define SHARDFIT_RUNTIME_CORE_EXECUTE_H

#include "shardfit/Runtime/Abi.h"
#include "shardfit/Runtime/Core/Device.h"
#include "shardfit/Runtime/Run.h"

namespace shardfit::runtime {

using StepFunction = void(ShardfitContext *);

/// An artifact whose shared object is loaded. The manifest is valid.
struct Program {
  const Manifest &manifest;
  StepFunction *step = nullptr;
  /// One for each kernel on the CPU target.
  std::vector<CpuKernel *> cpuKernels;
  std::string_view ptx, constants;
};

/// Scatters, steps and gathers. The inputs match the manifest.
RunResult execute(const Program &program, Backend &backend,
                  const TensorList &inputs, const RunOptions &options);

/// The bytes that one device will allocate in `memory`.
double memoryNeed(const Program &program, Memory memory);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_EXECUTE_H
