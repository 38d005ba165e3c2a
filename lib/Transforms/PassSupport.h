//===- PassSupport.h - What every pass starts with --------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_PASSSUPPORT_H
#define SHARDFIT_LIB_TRANSFORMS_PASSSUPPORT_H

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Passes.h"
#include "shardfit/Sharding/Hardware.h"
#include "shardfit/Transforms/Blocks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace shardfit {

/// The function to work on, with its devices.
struct Program {
  mlir::func::FuncOp entry;
  DeviceGrid grid;

  static mlir::FailureOr<Program> find(mlir::ModuleOp module) {
    mlir::FailureOr<mlir::func::FuncOp> entry = findEntry(module);
    if (failed(entry))
      return mlir::failure();
    mlir::FailureOr<DeviceGrid> grid = DeviceGrid::build(module);
    if (failed(grid))
      return mlir::failure();
    return Program{*entry, std::move(*grid)};
  }

  bool isPartitioned() const { return entry->hasAttr(partitionedAttrName); }
};

/// Loads a pass's hardware option, or reports why it cannot.
inline mlir::FailureOr<Hardware> loadHardwareFor(mlir::Operation *op,
                                                 const std::string &name) {
  Result<Hardware> hardware = loadHardware(name);
  if (!hardware)
    return mlir::emitError(op->getLoc(), hardware.error().message);
  return *hardware;
}

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_PASSSUPPORT_H
