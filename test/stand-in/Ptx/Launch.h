//===- Launch.h - Runs a kernel's grid --------------------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_PTX_LAUNCH_H
#define SHARDFIT_STANDIN_PTX_LAUNCH_H

#include "Machine/Memory.h"
#include "Ptx/Kernel.h"

namespace shardfit::standin {

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  uint32_t gridSize = 1, blockSize = 1;
  std::vector<uint64_t> parameters;
  /// Whether blocks, and the warps of a block, run from last to first.
  bool backward = false;
  /// A launch whose warps take more branches is held to be endless.
  uint64_t branchLimit = 0;
};

void runLaunch(const Launch &launch, Memory &memory, const Actor &actor);

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_PTX_LAUNCH_H
