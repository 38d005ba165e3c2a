//===- Collectives.h - Our collectives in standard StableHLO ----*- C++ -*-===//

#ifndef SHARDFIT_LIB_FRONTEND_EXPORT_COLLECTIVES_H
#define SHARDFIT_LIB_FRONTEND_EXPORT_COLLECTIVES_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Frontend/StableHLO/Builders.h"

namespace shardfit {

class CollectiveExporter {
public:
  explicit CollectiveExporter(const DeviceGrid &grid) : grid(grid) {}

  /// The value that replaces a collective or an `axis_index`; else null.
  mlir::Value build(stablehlo::TensorBuilder &t, mlir::Operation *op);

private:
  stablehlo::ChannelHandleAttr newChannel(mlir::MLIRContext *context);
  mlir::DenseIntElementsAttr listGroups(GroupAttr group) const;
  /// This partition's entry of a table, as an i64.
  mlir::Value lookUp(stablehlo::TensorBuilder &t,
                     llvm::ArrayRef<int64_t> table) const;
  mlir::Value permute(stablehlo::TensorBuilder &t, mlir::Value value,
                      llvm::ArrayRef<int64_t> pairs);
  mlir::Value buildPermute(stablehlo::TensorBuilder &t, PermuteOp op);
  mlir::Value buildExchange(stablehlo::TensorBuilder &t, ExchangeOp op);
  /// `boxes` are by receiver, whose sender is `distance` positions before it.
  mlir::Value buildRound(stablehlo::TensorBuilder &t, mlir::Value source,
                         mlir::Value target, int64_t distance,
                         const std::map<int64_t, BoxTransfer> &boxes);

  const DeviceGrid &grid;
  int64_t channels = 0;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FRONTEND_EXPORT_COLLECTIVES_H
