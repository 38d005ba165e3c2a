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
  bool add(Axis axis) {
    return add(axis.stride) && add(axis.stride * axis.size);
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
  bool add(int64_t stride) {
    auto at = strides.insert(stride).first;
    auto next = std::next(at);
    return (at == strides.begin() || stride % *std::prev(at) == 0) &&
           (next == strides.end() || *next % stride == 0);
  }

  std::set<int64_t> strides{1};
};
} // namespace

FailureOr<DeviceGrid> DeviceGrid::build(ModuleOp module) {
  DeviceGrid grid;
  MeshOp main = getOrCreateMainMesh(module);
  grid.mainName = FlatSymbolRefAttr::get(main.getSymNameAttr());
  grid.mainMesh = main.getMesh();

  Cuts cuts;
  for (MeshOp op : module.getOps<MeshOp>()) {
    MeshAttr mesh = op.getMesh();
    grid.meshes[FlatSymbolRefAttr::get(op.getSymNameAttr())] = mesh;
    if (mesh.getNames().empty())
      continue;
    auto refuse = [&] {
      return emitError(op.getLoc()) << "mesh @" << op.getSymName()
                                    << " and mesh " << grid.mainName << " ";
    };
    if (mesh.getDeviceCount() != grid.mainMesh.getDeviceCount())
      return refuse() << "must hold the same devices, but have "
                      << mesh.getDeviceCount() << " and "
                      << grid.mainMesh.getDeviceCount();
    if (!isSameOrder(mesh.getDeviceIds(), grid.mainMesh.getDeviceIds()))
      return refuse() << "list their devices in different orders, which is "
                         "not supported";
    for (StringAttr name : mesh.getNames())
      if (!cuts.add(mesh.findAxis(name).value_or(Axis())))
        return refuse() << "have axes that are not parts of one another, "
                           "which is not supported";
  }

  bool nests = true;
  auto addSubAxes = [&](FlatSymbolRefAttr mesh, ArrayRef<AxisRefAttr> refs) {
    for (AxisRefAttr ref : refs)
      nests = nests && cuts.add(resolveAxis(grid.meshes.lookup(mesh), ref));
  };
  AttrTypeWalker walker;
  walker.addWalk([&](GroupAttr g) { addSubAxes(g.getMesh(), g.getAxes()); });
  walker.addWalk([&](ShardingAttr sharding) {
    for (DimShardingAttr dim : sharding.getDims())
      addSubAxes(sharding.getMesh(), dim.getAxes());
    addSubAxes(sharding.getMesh(), sharding.getReplicated());
    addSubAxes(sharding.getMesh(), sharding.getUnreduced());
  });
  WalkResult walk = module.walk([&](Operation *op) {
    bool isOurs = isa<func::FuncOp>(op) ||
                  op->getName().getDialectNamespace().starts_with("shardfit");
    walker.walk(isOurs ? op->getAttrDictionary() : op->getRawDictionaryAttrs());
    if (nests)
      return WalkResult::advance();
    emitError(op->getLoc()) << "this cuts an axis into parts that do not nest "
                               "with those used elsewhere";
    return WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    return failure();
  grid.digits = cuts.toPrimeDigits();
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

Layout DeviceGrid::toLayout(ShardingAttr sharding) const {
  Layout layout;
  for (DimShardingAttr dim : sharding.getDims())
    layout.dims.push_back(toAxes(sharding.getMesh(), dim.getAxes()));
  layout.addUnreduced(toAxes(sharding.getMesh(), sharding.getUnreduced()),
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
