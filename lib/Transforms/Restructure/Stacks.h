//===- Stacks.h - Rows that one loop writes and another reads ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESTRUCTURE_STACKS_H
#define SHARDFIT_LIB_TRANSFORMS_RESTRUCTURE_STACKS_H

#include "Loops.h"

#include "shardfit/Fitter/SavedValues.h"
#include "shardfit/Transforms/OpPricer.h"
#include "shardfit/Transforms/Variance.h"

namespace shardfit {

/// Until `--shardfit-simplify` copies around them, the host's own ops count as
/// giving their results on the device.
bool isPlacedOnHost(mlir::Value value);

/// A carried tensor of which each round writes one row, and none reads any.
struct Stack {
  static std::optional<Stack> match(mlir::scf::ForOp loop, unsigned carried);

  /// It is not copied to or from the host around its update.
  bool isDirect() const;

  unsigned carried = 0;
  stablehlo::DynamicUpdateSliceOp update;
  bool isReversed = false;
};

/// A forward scan, and the stacks that only its backward scan reads.
struct ScanPair {
  mlir::scf::ForOp forward, backward;
  int64_t rounds = 0;
  /// The last round's rows are read first.
  bool isReversed = false;
  llvm::SmallVector<Stack> stacks;

  /// The value of the forward body that a stack's row holds.
  static mlir::Value rowOf(const Stack &stack);
};

/// The pairs that are directly in the block. No loop is in two of them.
llvm::SmallVector<ScanPair> findScanPairs(mlir::Block &block);

/// The forward body, as the solver sees it.
struct RoundModel {
  RoundModel(const ScanPair &pair, OpPricer &pricer, const Variance &variance,
             const Hardware &hardware);

  LoopRound round;
  /// By value and by op.
  std::vector<mlir::Value> values;
  std::vector<AxisList> copies;
  std::vector<mlir::Operation *> ops;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESTRUCTURE_STACKS_H
