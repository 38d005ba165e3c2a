//===- Variance.h - Where devices may hold different data -------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_VARIANCE_H
#define SHARDFIT_TRANSFORMS_VARIANCE_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"

namespace shardfit {

/// For each value, the digits of the mesh along which it may differ. On whole
/// tensors only manual regions make any; in the program of one device, shards
/// do too.
class Variance {
public:
  Variance(mlir::func::FuncOp entry, const DeviceGrid &grid);

  uint64_t of(mlir::Value value) const { return masks.lookup(value); }
  /// Of the path that a loop or branch takes.
  uint64_t ofPath(mlir::Operation *op) const;
  /// The digits along which every device holds this value and reaches its
  /// block, as far as they divide its elements. Those inside a node are enough,
  /// if there are any.
  AxisList findCopies(mlir::Value value, int64_t devicesPerNode) const;

private:
  bool widen(mlir::Value value, uint64_t mask);
  uint64_t transfer(mlir::Operation *op) const;
  void visitControlFlow(mlir::Operation *op);
  void visit(mlir::Block &block);

  const DeviceGrid &grid;
  llvm::DenseMap<mlir::Value, uint64_t> masks;
};

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_VARIANCE_H
