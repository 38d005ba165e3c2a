//===- ReshardSteps.cpp - One step of a reshard, on shards ----------------===//

#include "ReshardSteps.h"

using namespace mlir;
using namespace shardfit;

namespace {
/// The axes that a dimension has in one layout and not in the other.
struct Change {
  int64_t dim = 0;
  AxisList axes;
};
} // namespace

static SmallVector<Change, 1> findGains(const Layout &from, const Layout &to) {
  SmallVector<Change, 1> gains;
  for (auto [dim, before, after] : llvm::enumerate(from.dims, to.dims))
    if (after.size() > before.size())
      gains.push_back({static_cast<int64_t>(dim),
                       ArrayRef(after).drop_front(before.size()).vec()});
  return gains;
}

static AxisList without(AxisList axes, const AxisList &dropped) {
  llvm::erase_if(axes, [&](Axis axis) { return contains(dropped, axis); });
  return axes;
}

static Value buildExchange(ShardBuilder &b, const Layout &from,
                           const Layout &to) {
  ArrayRef<int64_t> shape = shapeOf(b.op->getResult(0));
  return ExchangeOp::create(
      b, b.resultType(), b.operands[0], b.grid.toSharding(from.reduced()),
      b.grid.toSharding(to.reduced()), shape,
      SmallVector<int64_t>(shape.size()), b.resultType().getShape());
}

Value shardfit::buildReshardStep(ShardBuilder &b, ReshardKind kind) {
  const Layout &from = b.operandLayouts[0], &to = b.resultLayouts[0];
  SmallVector<Change, 1> gains = findGains(from, to);
  SmallVector<Change, 1> losses = findGains(to, from);
  RankedTensorType type = b.resultType();
  Value shard = b.operands[0];
  auto padForSplit = [&](const Change &gain) {
    return b.resizeDim(shard, gain.dim,
                       type.getDimSize(gain.dim) * sizeOf(gain.axes));
  };

  switch (kind) {
  case ReshardKind::Slice:
    for (const Change &gain : gains)
      shard = b.takeBlock(shard, gain.dim, gain.axes);
    return shard;
  case ReshardKind::Unreduce: {
    // Index 0 is in [rank, 1) on the first device only.
    Value identity = b.identity(type.getElementType(), to.reduction);
    Value rank = b.blockOffset(without(to.unreduced, from.unreduced), 1);
    return MaskOp::create(b, shard, identity, nullptr, rank, b.constant(1));
  }
  case ReshardKind::AllGather:
    return b.resize(b.allGather(shard, losses[0].dim, losses[0].axes),
                    type.getShape());
  case ReshardKind::ReduceScatter:
    return ReduceScatterOp::create(b, type, padForSplit(gains[0]),
                                   from.reduction,
                                   b.grid.toGroup(gains[0].axes), gains[0].dim);
  case ReshardKind::AllReduce:
    return AllReduceOp::create(
        b, shard, from.reduction,
        b.grid.toGroup(without(from.unreduced, to.unreduced)));
  case ReshardKind::AllToAll: {
    int64_t join = losses[0].dim;
    RankedTensorType joined =
        withExtent(type, join, shapeOf(shard)[join] * sizeOf(losses[0].axes));
    return b.resize(AllToAllOp::create(b, joined, padForSplit(gains[0]),
                                       b.grid.toGroup(gains[0].axes),
                                       gains[0].dim, join),
                    type.getShape());
  }
  case ReshardKind::Permute:
    return PermuteOp::create(b, shard, b.grid.toGroup(from.splitAxes()),
                             b.grid.toGroup(to.splitAxes()), nullptr);
  case ReshardKind::Exchange:
    return buildExchange(b, from, to);
  }
  llvm_unreachable("unknown reshard step");
}
