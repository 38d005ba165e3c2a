//===- Causes.h - Why a value is resharded ----------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESHARD_CAUSES_H
#define SHARDFIT_LIB_TRANSFORMS_RESHARD_CAUSES_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Dialect/Shardfit/Locations.h"
#include "shardfit/Passes.h"

namespace shardfit {

/// Traces reshards back to annotations, and reports the gathers that none asks
/// for.
class Causes {
public:
  Causes(DeviceGrid &grid, GatherPolicy policy) : grid(grid), policy(policy) {}

  /// The location for the steps that take `use` from one layout to another.
  mlir::Location explain(mlir::OpOperand &use, const Layout &from,
                         const Layout &to, const Layout &expected);

  bool hasFailed() const { return failed; }

private:
  void reportGather(mlir::OpOperand &use, const ReshardCause &cause);

  DeviceGrid &grid;
  GatherPolicy policy;
  llvm::DenseSet<mlir::Location> reported;
  bool failed = false;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESHARD_CAUSES_H
