//===- Import.h - The steps of the import pass ------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FRONTEND_IMPORT_IMPORT_H
#define SHARDFIT_LIB_FRONTEND_IMPORT_IMPORT_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

namespace shardfit {

/// Inlines every call into `entry`, and erases the other functions.
mlir::LogicalResult inlineCalls(mlir::func::FuncOp entry);

/// Replaces the annotations of Shardy and XLA by ours.
mlir::LogicalResult importAnnotations(mlir::func::FuncOp entry);

/// Inlines the bodies of `shard_map`, and replaces their collectives by ours.
mlir::LogicalResult importManualRegions(mlir::func::FuncOp entry);

/// Replaces StableHLO's loops, branches and barriers.
void importControlFlow(mlir::func::FuncOp entry);

/// Rewrites the ops that simpler ones can express.
void expandOps(mlir::func::FuncOp entry);

/// Reports each op or type that the later stages cannot handle.
mlir::LogicalResult checkSupported(mlir::func::FuncOp entry);

/// Marks the ops in the regions of `compute_on("device_host")`.
mlir::LogicalResult importComputePlaces(mlir::ModuleOp module);

} // namespace shardfit

#endif // SHARDFIT_LIB_FRONTEND_IMPORT_IMPORT_H
