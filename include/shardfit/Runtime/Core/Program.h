//===- Program.h - What the devices of a run execute ------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_PROGRAM_H
#define SHARDFIT_RUNTIME_CORE_PROGRAM_H

#include "shardfit/Runtime/Core/Device.h"
#include "shardfit/Runtime/Core/Placement.h"
#include "shardfit/Runtime/Core/ProcessGroup.h"

namespace shardfit::runtime {

using StepFunction = void(ShardfitContext *);

/// An artifact whose shared object is loaded. The manifest is valid.
struct Program {
  /// The devices that this process drives.
  const std::vector<int64_t> &ownPositions() const {
    return placement.positionsOf(processes.rank());
  }

  const Manifest &manifest;
  StepFunction *step = nullptr;
  /// One for each kernel; null for those that run on a GPU.
  std::vector<CpuKernel *> cpuKernels;
  std::string_view ptx, constants;
  ProcessGroup &processes = ProcessGroup::alone();
  Placement placement{manifest, processes.size()};
};

/// The bytes that one device will allocate in `memory`.
double memoryNeed(const Program &program, Memory memory);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_PROGRAM_H
