//===- RuntimeCalls.h - One task as one runtime op --------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H
#define SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Solvers/TaskGraph.h"
#include "shardfit/Transforms/Machine.h"

#include "mlir/IR/Builders.h"

namespace shardfit {

/// Builds the `shardfit_rt` op for a kernel, product, collective or copy.
class RuntimeCalls {
public:
  using Allocate = std::function<mlir::Value(TaskGraph::Value, mlir::Location)>;

  /// `allocate` gives temporaries.
  RuntimeCalls(mlir::ModuleOp module, const Machine &machine, Allocate allocate)
      : symbols(module), machine(machine), allocate(std::move(allocate)) {}

  mlir::LogicalResult build(mlir::OpBuilder &builder, mlir::Operation *op,
                            mlir::ValueRange reads, mlir::ValueRange writes,
                            mlir::ValueRange scalars);

private:
  mlir::func::FuncOp outline(KernelOp kernel, mlir::ValueRange reads,
                             mlir::ValueRange writes);
  mlir::Value allocateScratch(mlir::Operation *op) const;

  mlir::SymbolTable symbols;
  const Machine &machine;
  Allocate allocate;
  /// By structure, so that each distinct kernel is generated once.
  std::map<std::vector<const void *>, mlir::func::FuncOp> kernels;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_FIT_RUNTIMECALLS_H
