//===- DeviceGrid.cpp - From named axes to layouts and back ---------------===//

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Builders.h"

#include <set>

using namespace mlir;
using namespace shardfit;

MeshOp shardfit::getOrCreateMainMesh(ModuleOp module) {
  MeshOp first;
  for (MeshOp mesh : module.getOps<MeshOp>()) {
    if (!mesh.getMesh().getNames().empty())
      return mesh;
    first = first ? first : mesh;
  }
  if (first)
    return first;
  OpBuilder builder(module.getContext());
  auto mesh = MeshOp::create(builder, module.getLoc(), "mesh",
                             MeshAttr::get(module.getContext(), {}, {}, {}));
  SymbolTable(module).insert(mesh, module.getBody()->begin());
  return mesh;
}

static bool isSameOrder(ArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  if (a.empty() || b.empty())
    return llvm::is_sorted(a) && llvm::is_sorted(b);
  return a == b;
}

namespace {
/// The strides at which some axis begins or ends. Each divides the next.
class Cuts {
public:
  /// An axis that does not nest with the earlier ones is left out.
  void add(Axis axis) {
    int64_t end = axis.stride * axis.size;
    if (nests(axis.stride) && nests(end))
      strides.insert({axis.stride, end});
  }

  AxisList toPrimeDigits() const {
    AxisList digits;
    int64_t stride = 1;
    for (int64_t cut : strides)
      for (int64_t prime = 2; stride < cut; ++prime)
        for (; cut / stride % prime == 0; stride *= prime)
          digits.push_back({stride, prime});
    std::reverse(digits.begin(), digits.end());
    return digits;
  }

private:
  bool nests(int64_t stride) const {
    return llvm::all_of(strides, [&](int64_t other) {
      return stride % other == 0 || other % stride == 0;
    });
  }

  std::set<int64_t> strides{1};
};
} // namespace

FailureOr<DeviceGrid> DeviceGrid::build(ModuleOp module) {
  DeviceGrid grid;
  MeshOp main = getOrCreateMainMesh(module);
  grid.mainName = FlatSymbolRefAttr::get(main.getSymNameAttr());
  grid.mainMesh = main.getMesh();

  for (MeshOp op : module.getOps<MeshOp>()) {
    MeshAttr mesh = op.getMesh();
    grid.meshes[FlatSymbolRefAttr::get(op.getSymNameAttr())] = mesh;
    if (!mesh.getNames().empty() &&
        mesh.getDeviceCount() != grid.mainMesh.getDeviceCount())
      return emitError(op.getLoc())
             << "mesh @" << op.getSymName() << " has " << mesh.getDeviceCount()
             << " devices, but mesh " << grid.mainName << " has "
             << grid.mainMesh.getDeviceCount();
  }

  Cuts cuts;
  for (StringAttr name : grid.mainMesh.getNames())
    cuts.add(grid.mainMesh.findAxis(name).value_or(Axis()));
  auto addAxes = [&](FlatSymbolRefAttr mesh, ArrayRef<AxisRefAttr> refs) {
    for (AxisRefAttr ref : refs)
      cuts.add(resolveAxis(grid.meshes.lookup(mesh), ref));
  };
  SmallVector<GroupAttr> groups;
  AttrTypeWalker walker;
  walker.addWalk([&](GroupAttr group) {
    addAxes(group.getMesh(), group.getAxes());
    groups.push_back(group);
  });
  walker.addWalk([&](ShardingAttr sharding) {
    for (DimShardingAttr dim : sharding.getDims())
      addAxes(sharding.getMesh(), dim.getAxes());
    addAxes(sharding.getMesh(), sharding.getReplicated());
    addAxes(sharding.getMesh(), sharding.getUnreduced());
  });
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isOurs = isa<func::FuncOp>(op) ||
                  op->getName().getDialectNamespace().starts_with("shardfit") ||
                  op->getName().getDialectNamespace() == "sdy";
    walker.walk(isOurs ? op->getAttrDictionary() : op->getRawDictionaryAttrs());
  });
  grid.digits = cuts.toPrimeDigits();
  for (GroupAttr group : groups)
    if (!grid.isExact(group.getMesh(), group.getAxes()))
      return emitError(module.getLoc())
             << group << " has axes that are no parts of mesh "
             << grid.mainName;
  return grid;
}

ArrayRef<int64_t> DeviceGrid::getDeviceIds() const {
  return mainMesh.getNames().empty() ? ArrayRef<int64_t>()
                                     : mainMesh.getDeviceIds();
}

static bool isPartOf(Axis digit, Axis axis) {
  return digit.stride >= axis.stride && digit.stride < axis.stride * axis.size;
}

AxisList DeviceGrid::toAxes(FlatSymbolRefAttr mesh,
                            ArrayRef<AxisRefAttr> refs) const {
  AxisList axes;
  for (AxisRefAttr ref : refs) {
    Axis axis = resolveAxis(meshes.lookup(mesh), ref);
    for (Axis digit : digits)
      if (isPartOf(digit, axis))
        axes.push_back(digit);
  }
  return axes;
}

AxisList DeviceGrid::toAxes(GroupAttr group) const {
  return toAxes(group.getMesh(), group.getAxes());
}

bool DeviceGrid::isExact(FlatSymbolRefAttr name,
                         ArrayRef<AxisRefAttr> refs) const {
  MeshAttr mesh = meshes.lookup(name);
  return llvm::all_of(refs, [&](AxisRefAttr ref) {
    Axis axis = resolveAxis(mesh, ref);
    AxisList parts = toAxes(name, ref);
    return axis.size == 1 ||
           (sizeOf(parts) == axis.size && parts.back().stride == axis.stride &&
            isSameOrder(mesh.getDeviceIds(), mainMesh.getDeviceIds()));
  });
}

bool DeviceGrid::isExact(ShardingAttr sharding) const {
  return isExact(sharding.getMesh(), sharding.getUnreduced()) &&
         llvm::all_of(sharding.getDims(), [&](DimShardingAttr dim) {
           return isExact(sharding.getMesh(), dim.getAxes());
         });
}

Layout DeviceGrid::toLayout(ShardingAttr sharding) const {
  bool exact = isExact(sharding);
  AxisList unused = exact ? AxisList() : digits;
  auto convert = [&](ArrayRef<AxisRefAttr> refs) {
    if (exact)
      return toAxes(sharding.getMesh(), refs);
    int64_t blocks = 1;
    for (AxisRefAttr ref : refs)
      blocks *= resolveAxis(meshes.lookup(sharding.getMesh()), ref).size;
    AxisList axes;
    for (Axis digit : unused)
      if (blocks % (sizeOf(axes) * digit.size) == 0)
        axes.push_back(digit);
    llvm::erase_if(unused, [&](Axis digit) { return contains(axes, digit); });
    return axes;
  };
  Layout layout;
  for (DimShardingAttr dim : sharding.getDims())
    layout.dims.push_back(convert(dim.getAxes()));
  layout.addUnreduced(convert(sharding.getUnreduced()),
                      sharding.getReduction());
  return layout;
}

Exchange DeviceGrid::toExchange(ShardingAttr from, ShardingAttr to,
                                ArrayRef<int64_t> shape,
                                ArrayRef<int64_t> offsets,
                                ArrayRef<int64_t> steps,
                                ArrayRef<int64_t> lengths) const {
  Layout source = toLayout(from), target = toLayout(to);
  Exchange exchange;
  for (size_t i = 0; i < shape.size(); ++i)
    exchange.dims.push_back({shape[i], source.dims[i], target.dims[i],
                             offsets[i], steps[i], lengths[i]});
  return exchange;
}

SmallVector<AxisRefAttr> DeviceGrid::toRefs(const AxisList &axes) const {
  SmallVector<AxisRefAttr> refs;
  for (size_t i = 0; i < axes.size();) {
    for (StringAttr name : mainMesh.getNames()) {
      Axis whole = mainMesh.findAxis(name).value_or(Axis());
      if (!isPartOf(axes[i], whole))
        continue;
      Axis run = axes[i++];
      for (; i < axes.size() && isPartOf(axes[i], whole) &&
             axes[i].stride * axes[i].size == run.stride;
           ++i)
        run = {axes[i].stride, run.size * axes[i].size};
      int64_t majorSize = whole.stride * whole.size / (run.stride * run.size);
      refs.push_back(AxisRefAttr::get(name.getContext(), name, majorSize,
                                      run == whole ? 0 : run.size));
      break;
    }
  }
  return refs;
}

GroupAttr DeviceGrid::toGroup(const AxisList &axes) const {
  return GroupAttr::get(mainName.getContext(), mainName, toRefs(axes));
}

ShardingAttr DeviceGrid::toSharding(const Layout &layout, MemoryKind kind) {
  ShardingAttr &sharding = shardings[{layout, kind}];
  if (sharding)
    return sharding;
  MLIRContext *context = mainName.getContext();
  SmallVector<DimShardingAttr> dims;
  for (const AxisList &axes : layout.dims)
    dims.push_back(DimShardingAttr::get(context, toRefs(axes), /*open=*/false,
                                        /*priority=*/0));
  sharding = ShardingAttr::get(
      context, mainName, dims, {}, toRefs(layout.unreduced), layout.reduction,
      isOnHost(kind) ? MemoryKindAttr::get(context, kind) : MemoryKindAttr());
  return sharding;
}

uint64_t DeviceGrid::toMask(const AxisList &axes) const {
  uint64_t mask = 0;
  for (auto [i, digit] : llvm::enumerate(digits))
    mask |= contains(axes, digit) ? uint64_t{1} << i : 0;
  return mask;
}

AxisList DeviceGrid::fromMask(uint64_t mask) const {
  AxisList axes;
  for (auto [i, digit] : llvm::enumerate(digits))
    if ((mask >> i & 1) != 0)
      axes.push_back(digit);
  return axes;
}
