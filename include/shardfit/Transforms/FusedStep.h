//===- FusedStep.h - A fused function, as the fitter sees it ----*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_FUSEDSTEP_H
#define SHARDFIT_TRANSFORMS_FUSEDSTEP_H

#include "shardfit/Fitter/Fitter.h"
#include "shardfit/Transforms/Machine.h"

namespace shardfit {

struct BlockTasks;

class FusedStep {
public:
  /// Fails, with a diagnostic, on an op that fusion should have removed.
  static mlir::FailureOr<FusedStep> build(mlir::func::FuncOp entry,
                                          const Machine &machine);
  FusedStep(FusedStep &&) noexcept;
  ~FusedStep();

  const Step &getStep() const { return step; }
  /// Gives the bytes of the arguments, results and constants.
  Fitter::Variant describe() const;

  /// Rewrites the function as a candidate that was made from this step. After
  /// that, this object is stale.
  void apply(const Candidate &candidate) const;

private:
  class Builder;

  FusedStep(mlir::func::FuncOp entry, const DeviceGrid &grid);

  mlir::func::FuncOp entry;
  const DeviceGrid &grid;
  Step step;
  /// By block.
  std::vector<mlir::Block *> blocks;
  std::vector<BlockTasks> tasks;
  /// The axes over which a value can be kept split.
  llvm::DenseMap<mlir::Value, AxisList> copies;
};

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_FUSEDSTEP_H
