//===- DeviceGrid.h - From named axes to layouts and back -------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_DEVICEGRID_H
#define SHARDFIT_DIALECT_SHARDFIT_DEVICEGRID_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

#include <map>

namespace shardfit {

/// Cuts a device's position into prime digits, so that every axis and sub-axis
/// of a module's meshes is a run of whole digits. Passes work on those: any two
/// are equal or independent, and a reshape can part an axis between them.
class DeviceGrid {
public:
  /// Fails, with a diagnostic, if the meshes differ in their devices.
  static mlir::FailureOr<DeviceGrid> build(mlir::ModuleOp module);

  int64_t getDeviceCount() const { return sizeOf(digits); }
  llvm::ArrayRef<int64_t> getDeviceIds() const;
  /// Major to minor.
  const AxisList &getDigits() const { return digits; }

  /// Bit i of a mask stands for digit i.
  uint64_t toMask(const AxisList &axes) const;
  AxisList fromMask(uint64_t mask) const;

  AxisList toAxes(mlir::FlatSymbolRefAttr mesh,
                  llvm::ArrayRef<AxisRefAttr> refs) const;
  AxisList toAxes(GroupAttr group) const;
  /// Some axes are no run of digits: those of a 3x2 mesh beside a 2x3 one, or
  /// of a mesh with another device order. A sharding over them gets a layout
  /// with the same shards on other devices.
  bool isExact(ShardingAttr sharding) const;
  bool isExact(mlir::FlatSymbolRefAttr mesh,
               llvm::ArrayRef<AxisRefAttr> refs) const;
  Layout toLayout(ShardingAttr sharding) const;
  /// A tensor with no sharding is replicated.
  Layout toLayout(ShardingAttr sharding, int64_t rank) const {
    return sharding ? toLayout(sharding) : Layout::replicated(rank);
  }
  Exchange toExchange(ExchangeOp op) const {
    return toExchange(op.getFrom(), op.getTo(), op.getShape(), op.getOffsets(),
                      op.getSteps(), op.getType().getShape());
  }
  Exchange toExchange(ShardingAttr from, ShardingAttr to,
                      llvm::ArrayRef<int64_t> shape,
                      llvm::ArrayRef<int64_t> offsets,
                      llvm::ArrayRef<int64_t> steps,
                      llvm::ArrayRef<int64_t> lengths) const;

  /// These name the axes of the first mesh that has any.
  GroupAttr toGroup(const AxisList &axes) const;
  ShardingAttr toSharding(const Layout &layout,
                          MemoryKind kind = MemoryKind::Device);

private:
  llvm::SmallVector<AxisRefAttr> toRefs(const AxisList &axes) const;

  llvm::DenseMap<mlir::Attribute, MeshAttr> meshes;
  mlir::FlatSymbolRefAttr mainName;
  MeshAttr mainMesh;
  AxisList digits;
  std::map<std::pair<Layout, MemoryKind>, ShardingAttr> shardings;
};

/// The module's first mesh with axes, or its first, or else a new empty one.
MeshOp getOrCreateMainMesh(mlir::ModuleOp module);

} // namespace shardfit

#endif // SHARDFIT_DIALECT_SHARDFIT_DEVICEGRID_H
