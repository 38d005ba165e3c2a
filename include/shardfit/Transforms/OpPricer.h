//===- OpPricer.h - The time and bytes of each call -------------*- C++ -*-===//

#ifndef SHARDFIT_TRANSFORMS_OPPRICER_H
#define SHARDFIT_TRANSFORMS_OPPRICER_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Sharding/CostModel.h"

namespace shardfit {

/// What one run of an op costs the worst device.
struct OpCost {
  double seconds = 0;
  /// Of products and convolutions only.
  double flops = 0;
  int64_t collectiveBytes = 0, hostCopyBytes = 0;
  /// The axes along which a collective moves data.
  AxisList axes;
  bool isCollective = false;
  /// Where it runs if transfers overlap compute.
  Stream stream = Stream::Compute;

  bool isTransfer() const { return isCollective || hostCopyBytes > 0; }
};

/// Gives a fused op on tensors the same price as the `shardfit_rt` op that it
/// becomes.
class OpPricer {
public:
  OpPricer(mlir::ModuleOp module, const DeviceGrid &grid,
           const Hardware &hardware)
      : symbols(module), grid(grid), hardware(hardware) {}

  OpCost price(mlir::Operation *op);
  /// Also for a payload op that is not in a kernel yet: a guess, which takes
  /// the ops around it to be fused.
  OpCost estimate(mlir::Operation *op);
  OpCost priceCollective(Collective kind, const AxisList &axes,
                         int64_t operandBytes) const;

private:
  OpCost priceKernel(KernelWork work, bool onHost, int64_t linkBytes) const;
  OpCost priceMatmul(llvm::ArrayRef<int64_t> sizes, mlir::Type operandType,
                     mlir::Operation *op, bool allowTf32) const;
  OpCost priceFft(mlir::Operation *op, mlir::Type element,
                  int64_t length) const;
  OpCost priceExchange(const Exchange &exchange, mlir::Type element) const;
  OpCost priceCopy(int64_t bytes, bool fromHost, bool toHost) const;
  Stream getCollectiveStream(const AxisList &axes) const;

  mlir::SymbolTable symbols;
  const DeviceGrid &grid;
  const Hardware &hardware;
  llvm::DenseMap<mlir::Attribute, KernelWork> kernels;
};

/// Of a product or convolution; else zero.
double countFlops(mlir::Operation *op);
/// Of the ops of one kernel.
KernelWork measureKernel(mlir::Block &body);

Exchange toExchange(rt::ExchangeOp op, const DeviceGrid &grid);

} // namespace shardfit

#endif // SHARDFIT_TRANSFORMS_OPPRICER_H
