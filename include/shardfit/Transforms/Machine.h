//===- Machine.h - What a program is compiled for ---------------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_MACHINE_H
#define SHARDFIT_TRANSFORMS_MACHINE_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Runtime/Artifact.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

struct Machine {
  const DeviceGrid &grid;
  const Hardware &hardware;
  Target target = Target::Cuda;

  /// The workspace of a library call, or the staging of an exchange.
  int64_t getScratchBytes(mlir::Operation *op) const;
};

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_MACHINE_H
