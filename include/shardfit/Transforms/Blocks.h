//===- Blocks.h - Loops, branches and the order of ops ----------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_BLOCKS_H
#define SHARDFIT_TRANSFORMS_BLOCKS_H

#include "mlir/IR/Operation.h"

namespace shardfit {

/// Whether this is one of the `scf` ops that the host runs.
bool isControlFlow(mlir::Operation *op);

/// One tensor that a loop carries or a branch gives. All of these must agree on
/// one sharding, and end up in one buffer.
struct CarriedValue {
  /// Null for a branch.
  mlir::OpOperand *init = nullptr;
  /// One for each region.
  llvm::SmallVector<mlir::OpOperand *, 2> yields;
  /// One for each region of a loop.
  llvm::SmallVector<mlir::BlockArgument, 2> arguments;
  mlir::Value result;
};

llvm::SmallVector<CarriedValue> getCarriedValues(mlir::Operation *op);

/// The values from outside that the regions of `op` use.
llvm::SmallVector<mlir::Value> getCapturedValues(mlir::Operation *op);

/// Puts `ordered` in that order. Each other op of the block goes right before
/// the first that needs it.
void reorderBlock(mlir::Block &block,
                  llvm::ArrayRef<mlir::Operation *> ordered);

/// The value whose bytes `value` is, behind views, barriers and futures.
mlir::Value storageOf(mlir::Value value);

/// For the program of one device.
bool isInHostMemory(mlir::Value value);

/// The runs of a loop's body, if the compiler knows them.
std::optional<int64_t> getTripCount(mlir::Operation *loop);

/// An op that makes a tensor from scalars alone, so that each user may as well
/// have its own, in the layout that it likes.
bool isGenerator(mlir::Operation *op);

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_BLOCKS_H
