//===- StreamModel.h - A step as the solvers see it -------------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_STREAMMODEL_H
#define SHARDFIT_TRANSFORMS_STREAMMODEL_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Solvers/Verifier.h"
#include "shardfit/Transforms/OpPricer.h"

namespace shardfit {

/// A function of `shardfit_rt` ops, with its events and offsets so far.
struct StreamModel {
  /// Without a pricer, every op takes no time.
  StreamModel(mlir::func::FuncOp step, const DeviceGrid &grid,
              OpPricer *pricer);

  void report(mlir::func::FuncOp step, const Violation &violation) const;

  Schedule schedule;
  /// By op id and by buffer index.
  std::vector<mlir::Operation *> ops;
  std::vector<mlir::Value> buffers;
};

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_STREAMMODEL_H
