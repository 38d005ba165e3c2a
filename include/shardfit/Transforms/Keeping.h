//===- Keeping.h - Ops that put a value away and back -----------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_KEEPING_H
#define SHARDFIT_TRANSFORMS_KEEPING_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"

#include "mlir/IR/Builders.h"

namespace shardfit {

/// A `copy_start` and its `copy_done`.
mlir::Value buildCopy(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value source, MemoryKind kind);

/// This device's share of a flat tensor that `parts` devices all hold.
mlir::Value buildPiece(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value flat, mlir::Value rank, int64_t parts);
mlir::Value buildWhole(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value piece, const AxisList &axes,
                       const DeviceGrid &grid);

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_KEEPING_H
