//===- VerifyShardings.cpp - Checks axes against their mesh ---------------===//

#include "shardfit/Dialect/Shardfit/Shardfit.h"

using namespace mlir;
using namespace shardfit;

Axis shardfit::resolveAxis(MeshAttr mesh, AxisRefAttr ref) {
  Axis whole = mesh.findAxis(ref.getName()).value_or(Axis());
  if (ref.getSize() == 0)
    return whole;
  return {whole.stride * whole.size / ref.getMajorSize() / ref.getSize(),
          ref.getSize()};
}

MeshAttr shardfit::lookupMesh(Operation *from, FlatSymbolRefAttr name,
                              EmitErrorFn emitError) {
  // Meshes come first, so a scan is quicker than building a symbol table.
  if (auto module = from->getParentOfType<ModuleOp>())
    for (MeshOp mesh : module.getOps<MeshOp>())
      if (mesh.getSymNameAttr() == name.getAttr())
        return mesh.getMesh();
  emitError() << "there is no mesh named " << name;
  return {};
}

static LogicalResult verifyAxes(ArrayRef<AxisRefAttr> refs,
                                FlatSymbolRefAttr name, MeshAttr mesh,
                                EmitErrorFn emitError) {
  for (auto [i, ref] : llvm::enumerate(refs)) {
    std::optional<Axis> whole = mesh.findAxis(ref.getName());
    if (!whole)
      return emitError() << "mesh " << name << " has no axis " << ref.getName()
                         << "; its axes are [" << mesh.getNames() << "]";
    if (ref.getSize() != 0 &&
        whole->size % (ref.getMajorSize() * ref.getSize()) != 0)
      return emitError() << "the sub-axis (" << ref.getMajorSize() << ")"
                         << ref.getSize() << " does not divide axis "
                         << ref.getName() << " of size " << whole->size;
    Axis axis = resolveAxis(mesh, ref);
    for (AxisRefAttr earlier : refs.take_front(i)) {
      if (earlier.getName() != ref.getName())
        continue;
      Axis other = resolveAxis(mesh, earlier);
      bool independent = axis.stride % (other.stride * other.size) == 0 ||
                         other.stride % (axis.stride * axis.size) == 0;
      if (!independent || earlier == ref)
        return emitError() << "axis " << ref.getName() << " is used twice";
    }
  }
  return success();
}

LogicalResult shardfit::verifySharding(ShardingAttr sharding, Type type,
                                       Operation *from, EmitErrorFn emitError) {
  if (!isStaticTensor(type))
    return emitError() << "only a tensor of static shape can have a sharding, "
                          "but this is "
                       << type;
  int64_t rank = cast<RankedTensorType>(type).getRank();
  if (std::ssize(sharding.getDims()) != rank)
    return emitError() << "the sharding has rank " << sharding.getDims().size()
                       << ", but " << type << " has rank " << rank;
  MeshAttr mesh = lookupMesh(from, sharding.getMesh(), emitError);
  if (!mesh)
    return failure();
  SmallVector<AxisRefAttr> refs;
  for (DimShardingAttr dim : sharding.getDims())
    llvm::append_range(refs, dim.getAxes());
  llvm::append_range(refs, sharding.getReplicated());
  llvm::append_range(refs, sharding.getUnreduced());
  return verifyAxes(refs, sharding.getMesh(), mesh, emitError);
}

FailureOr<int64_t> shardfit::verifyGroup(GroupAttr group, Operation *from) {
  auto emitError = [&] { return from->emitOpError(); };
  MeshAttr mesh = lookupMesh(from, group.getMesh(), emitError);
  if (!mesh ||
      failed(verifyAxes(group.getAxes(), group.getMesh(), mesh, emitError)))
    return failure();
  int64_t size = 1;
  for (AxisRefAttr ref : group.getAxes())
    size *= resolveAxis(mesh, ref).size;
  return size;
}
