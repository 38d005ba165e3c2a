//===- MemoryKinds.h - Which values live on the host ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_PROPAGATE_MEMORYKINDS_H
#define SHARDFIT_LIB_TRANSFORMS_PROPAGATE_MEMORYKINDS_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

namespace shardfit {

/// The values that are in host memory, with their kinds. An op that computes
/// gives its result on the device. One that only passes a value on follows its
/// source, or else its users if they all want the host. So does a scan's stack,
/// if `hasAllRows` says that its first dimension is not split.
llvm::DenseMap<mlir::Value, MemoryKind>
findHostValues(mlir::func::FuncOp entry,
               llvm::function_ref<bool(mlir::Value)> hasAllRows);

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_PROPAGATE_MEMORYKINDS_H
