//===- Lookahead.h - Prices a split by what follows it ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESHARD_LOOKAHEAD_H
#define SHARDFIT_LIB_TRANSFORMS_RESHARD_LOOKAHEAD_H

#include "SplitChooser.h"
#include "Versions.h"

namespace shardfit {

/// Along a chain of values with one user each, the best splits follow from
/// dynamic programming: a layout costs what the user's best split then costs.
/// Where the chain ends, it costs the way to the sharding that propagation
/// gave.
class Lookahead {
public:
  Lookahead(mlir::func::FuncOp entry, const DeviceGrid &grid,
            const Hardware &hardware, Versions &versions);

  /// The op's operands must be known to `versions`.
  Split choose(mlir::Operation *op, const ShardingRule &rule);

private:
  /// A value that is not made yet, in a layout that it might get.
  struct Assumption {
    mlir::Value value;
    Layout layout;
  };

  Layout expectedLayout(mlir::Value value) const;
  Layout wantedLayout(mlir::Value value) const;
  mlir::Value findPartner(mlir::Value value) const;
  SplitProblem::Tensor describeOperand(mlir::Value value,
                                       const Assumption &assumed) const;
  double priceOperand(mlir::Value value, const Layout &layout,
                      const Assumption &assumed);
  double priceResult(mlir::Value value, const Layout &layout);
  Split solve(mlir::Operation *op, const ShardingRule &rule,
              const Assumption &assumed, double *seconds);

  mlir::func::FuncOp entry;
  const DeviceGrid &grid;
  const Hardware &hardware;
  Versions &versions;
  /// For a value in a chain, the ops that follow it there.
  llvm::DenseMap<mlir::Value, int> stepsAhead;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<std::pair<Layout, double>, 0>>
      prices;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESHARD_LOOKAHEAD_H
