//===- RuntimeCalls.h - One task as one runtime op --------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H
#define SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Runtime/Artifact.h"
#include "shardfit/Sharding/Hardware.h"

#include "mlir/IR/Builders.h"

namespace shardfit {

/// Builds the `shardfit_rt` op for a kernel, product, collective or copy.
class RuntimeCalls {
public:
  using Allocate = std::function<mlir::Value(int64_t bytes, mlir::Location)>;

  /// `allocate` gives device temporaries.
  RuntimeCalls(mlir::ModuleOp module, const DeviceGrid &grid, Target target,
               const Hardware &hardware, Allocate allocate)
      : symbols(module), grid(grid), target(target),
        mostWorkspace(target == Target::Cuda ? hardware.matmulWorkspaceBytes
                                             : 0),
        allocate(std::move(allocate)) {}

  mlir::LogicalResult build(mlir::OpBuilder &builder, mlir::Operation *op,
                            mlir::ValueRange reads, mlir::ValueRange writes,
                            mlir::ValueRange scalars);

private:
  mlir::func::FuncOp outline(KernelOp kernel, mlir::ValueRange reads,
                             mlir::ValueRange writes);
  mlir::Value allocateScratch(int64_t bytes, mlir::Location loc) const;
  int64_t workspaceFor(MatmulOp op) const;

  mlir::SymbolTable symbols;
  const DeviceGrid &grid;
  Target target;
  /// What the matrix library can use.
  int64_t mostWorkspace;
  Allocate allocate;
  /// By structure, so that each distinct kernel is generated once.
  std::map<std::vector<const void *>, mlir::func::FuncOp> kernels;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H
