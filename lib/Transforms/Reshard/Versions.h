//===- Versions.h - The forms in which a value exists -----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_RESHARD_VERSIONS_H
#define SHARDFIT_LIB_TRANSFORMS_RESHARD_VERSIONS_H

#include "Causes.h"
#include "shardfit/Sharding/ReshardPlanner.h"

namespace shardfit {

struct Placement {
  Layout layout;
  MemoryKind kind = MemoryKind::Device;
};

/// Makes reshards and copies on demand, and remembers them for the next user.
/// Users must ask in program order.
class Versions {
public:
  Versions(DeviceGrid &grid, const Hardware &hardware, Causes &causes)
      : grid(grid), planner(hardware),
        linkBytesPerSecond(hardware.linkBytesPerSecond), causes(causes) {}

  /// `value` comes to exist as `made`, which is in `placement`. `expected` is
  /// the layout that its users are likely to want.
  void define(mlir::Value value, mlir::Value made, const Placement &placement,
              Layout expected);

  bool contains(mlir::Value value) const { return all.contains(value); }
  /// The layouts that are worth trying for a user. The first is how it is made.
  llvm::SmallVector<Layout, 2> getLikelyLayouts(mlir::Value value) const;
  /// The axes that split every version so far.
  AxisList getSplitAxes(mlir::Value value) const;
  bool hasOneUser(mlir::Value value) const { return all.at(value).users == 1; }

  double price(mlir::Value value, const Layout &layout);
  double price(mlir::Value value, const Layout &from, const Layout &to);

  /// The used value, in that placement.
  mlir::Value get(mlir::OpOperand &use, const Placement &placement);

private:
  struct Version {
    Placement placement;
    mlir::Value value;
  };
  struct Entry {
    llvm::SmallVector<Version, 1> versions;
    Layout expected;
    int64_t users = 0;
    bool isGenerated = false;
  };
  struct Route {
    /// The version to start from.
    size_t start = 0;
    bool isViaExpected = false;
    double seconds = 0;
  };

  const ReshardPlan &plan(mlir::Value value, const Layout &from,
                          const Layout &to);
  Route findRoute(mlir::Value value, const Layout &layout);
  Version copy(mlir::OpBuilder &builder, mlir::Location loc, Entry &entry,
               Version source, MemoryKind kind);
  Version reshard(mlir::OpBuilder &builder, mlir::Location loc, Entry &entry,
                  Version source, const Layout &layout);

  DeviceGrid &grid;
  ReshardPlanner planner;
  double linkBytesPerSecond;
  Causes &causes;
  llvm::DenseMap<mlir::Value, Entry> all;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_RESHARD_VERSIONS_H
