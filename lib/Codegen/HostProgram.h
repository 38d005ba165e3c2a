//===- HostProgram.h - A step as calls of the runtime's C ABI ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_CODEGEN_HOSTPROGRAM_H
#define SHARDFIT_LIB_CODEGEN_HOSTPROGRAM_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Runtime/Artifact.h"

namespace shardfit {

/// Fills in the artifact's signature, memory sizes and constants.
void describeMemory(mlir::func::FuncOp step, const DeviceGrid &grid,
                    Artifact &artifact);

/// Replaces `step` by `shardfit_step`, and adds to the manifest's tables what
/// its calls name. `kernels` are the functions of the manifest's kernels.
void buildHostProgram(mlir::func::FuncOp step, const DeviceGrid &grid,
                      llvm::ArrayRef<mlir::func::FuncOp> kernels,
                      Manifest &manifest);

} // namespace shardfit

#endif // SHARDFIT_LIB_CODEGEN_HOSTPROGRAM_H
