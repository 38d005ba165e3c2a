//===- StreamModel.h - A step as the solvers see it -------------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_STREAMMODEL_H
#define SHARDFIT_TRANSFORMS_STREAMMODEL_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Sharding/CostModel.h"
#include "shardfit/Solvers/Schedule.h"

namespace shardfit {

/// What one run of a `shardfit_rt` op costs the worst device.
struct OpCost {
  double seconds = 0;
  /// Of products and convolutions only.
  double flops = 0;
  int64_t collectiveBytes = 0, hostCopyBytes = 0;
  /// The axes along which a collective moves data.
  AxisList axes;
  bool isCollective = false;
};

class OpPricer {
public:
  OpPricer(mlir::ModuleOp module, const DeviceGrid &grid,
           const Hardware &hardware)
      : symbols(module), grid(grid), hardware(hardware) {}

  OpCost price(mlir::Operation *op);

private:
  OpCost priceKernel(mlir::func::FuncOp kernel) const;
  OpCost priceCollective(Collective kind, GroupAttr group,
                         mlir::Value source) const;

  mlir::SymbolTable symbols;
  const DeviceGrid &grid;
  const Hardware &hardware;
  llvm::DenseMap<mlir::Attribute, OpCost> kernels;
};

Exchange toExchange(rt::ExchangeOp op, const DeviceGrid &grid);

/// The runs of a loop's body, if the compiler knows them.
std::optional<int64_t> getTripCount(mlir::Operation *loop);

/// A function of `shardfit_rt` ops, with its events and offsets so far.
struct StreamModel {
  /// Without a pricer, every op takes no time.
  StreamModel(mlir::func::FuncOp step, OpPricer *pricer);

  Schedule schedule;
  /// By op id and by buffer index.
  std::vector<mlir::Operation *> ops;
  std::vector<mlir::Value> buffers;
};

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_STREAMMODEL_H
