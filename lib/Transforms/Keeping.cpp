//===- Keeping.cpp - Ops that put a value away and back -------------------===//

#include "shardfit/Transforms/Keeping.h"

using namespace mlir;
using namespace shardfit;

Value shardfit::buildCopy(OpBuilder &builder, Location loc, Value source,
                          MemoryKind kind) {
  return CopyDoneOp::create(builder, loc, source.getType(),
                            CopyStartOp::create(builder, loc, source, kind));
}

Value shardfit::buildPiece(OpBuilder &builder, Location loc, Value flat,
                           Value rank, int64_t parts) {
  return LocalSliceOp::create(
      builder, loc, withExtent(tensorTypeOf(flat), 0, shapeOf(flat)[0] / parts),
      flat, 0, rank);
}

Value shardfit::buildWhole(OpBuilder &builder, Location loc, Value piece,
                           const AxisList &axes, const DeviceGrid &grid) {
  return AllGatherOp::create(
      builder, loc,
      withExtent(tensorTypeOf(piece), 0, shapeOf(piece)[0] * sizeOf(axes)),
      piece, grid.toGroup(axes), 0);
}
