//===- DynamicSlice.cpp - Rules of slices at run-time places --------------===//
//
// A start clamps against the whole tensor, and only then becomes local.
//
//===----------------------------------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

/// The start along `dim`, counted from the device's first element.
static Value localStart(ShardBuilder &b, Value start, int64_t dim,
                        int64_t sliceSize) {
  TensorBuilder t = tensors(b);
  int64_t extent = shapeOf(b.op->getOperand(0))[dim];
  Value clamped = clampedPositions(t, start, 0, extent - sliceSize);
  if (b.operandAxes(0, dim).empty())
    return clamped;
  return t.apply<SubtractOp>(
      clamped,
      blockOffsetTensor(b, b.operandAxes(0, dim), shapeOf(b.operands[0])[dim]));
}

static Value plus(TensorBuilder t, Value position, int64_t offset) {
  return t.apply<AddOp>(
      position,
      t.splat(tensorTypeOf(position), APInt(64, offset, /*isSigned=*/true)));
}

static Index startsOf(KernelBuilder &b, ValueRange starts,
                      ArrayRef<int64_t> whole, ArrayRef<int64_t> part) {
  Index index;
  for (auto [start, extent, size] : llvm::zip(starts, whole, part))
    index.push_back(b.clamp(positionAt(b, start, {}), extent - size + 1));
  return index;
}

static Index add(IndexRef lhs, IndexRef rhs) {
  Index sum;
  for (auto [a, b] : llvm::zip_equal(lhs, rhs))
    sum.push_back(a + b);
  return sum;
}

namespace {

/// Along a split dimension that is cut, each device gives the elements that it
/// has and zeros for the rest, so the slice is their sum.
struct DynamicSlice {
  static ShardingRule rule(DynamicSliceOp op) {
    ShardingRule rule = ShardingRule::whole(op);
    for (auto [dim, size] : llvm::enumerate(shapeOf(op.getOperand()))) {
      bool isCut = size != op.getSliceSizes()[dim];
      rule.operands[0][dim] = {rule.addFactor(
          size, isCut ? FactorKind::Reduced : FactorKind::Parallel)};
      if (!isCut)
        rule.results[0][dim] = rule.operands[0][dim];
    }
    rule.masksPadding = true;
    return rule;
  }

  static Shards partition(DynamicSliceOp op, ShardBuilder &b) {
    TensorBuilder t = tensors(b);
    SmallVector<Value> starts(ArrayRef(b.operands).drop_front());
    SmallVector<int64_t> margins(starts.size());
    if (!b.resultLayouts[0].unreduced.empty()) {
      for (int64_t dim : llvm::seq(rankOf(op))) {
        int64_t size = op.getSliceSizes()[dim];
        starts[dim] = localStart(b, starts[dim], dim, size);
        if (b.operandAxes(0, dim) == b.resultAxes(dim))
          continue;
        margins[dim] = size;
        starts[dim] = plus(t, starts[dim], size);
      }
    }
    Value padded =
        t.pad(b.operands[0], b.identity(elementTypeOf(op), Reduction::Sum),
              margins, margins, SmallVector<int64_t>(margins.size()));
    return {t.dynamicSlice(padded, starts, b.resultType().getShape())};
  }

  static FusionKind kind(DynamicSliceOp) { return FusionKind::Movement; }

  static Access access(DynamicSliceOp, unsigned operand) {
    return operand == 0 ? Access::Once : Access::Repeated;
  }

  static Value element(DynamicSliceOp op, KernelBuilder &b, IndexRef index) {
    return b.element(
        op.getOperand(),
        add(index, startsOf(b, op.getStartIndices(), shapeOf(op.getOperand()),
                            op.getSliceSizes())));
  }
};

/// Along a split dimension that is cut, each device has the whole update and
/// writes the part that is its own.
struct DynamicUpdateSlice {
  static ShardingRule rule(DynamicUpdateSliceOp op) {
    ShardingRule rule = ShardingRule::elementwise(op);
    for (auto [dim, size] : llvm::enumerate(shapeOf(op.getUpdate())))
      if (size != shapeOf(op)[dim])
        rule.operands[1][dim].clear();
    return rule;
  }

  static Shards partition(DynamicUpdateSliceOp op, ShardBuilder &b) {
    if (b.operandLayouts[0].dims == b.operandLayouts[1].dims)
      return cloneOnShards(b);

    // Each device rewrites a window that covers whatever it owns of the update.
    TensorBuilder t = tensors(b);
    Value shard = b.operands[0], update = b.operands[1];
    SmallVector<int64_t> window, margins;
    SmallVector<Value> windowStarts, updateStarts;
    for (int64_t dim : llvm::seq(rankOf(op))) {
      int64_t block = shapeOf(shard)[dim];
      window.push_back(std::min(shapeOf(update)[dim], block));
      bool isCut = b.operandAxes(0, dim) != b.operandAxes(1, dim);
      margins.push_back(isCut ? window[dim] : 0);
      Value start =
          localStart(b, b.operands[2 + dim], dim, shapeOf(op.getUpdate())[dim]);
      windowStarts.push_back(
          clampedPositions(t, start, 0, block - window[dim]));
      updateStarts.push_back(
          plus(t, t.apply<SubtractOp>(windowStarts[dim], start), margins[dim]));
    }
    auto toWindow = [&](Value value) {
      Value zero = t.identity(elementTypeOf(value), Reduction::Sum);
      return t.dynamicSlice(t.pad(value, zero, margins, margins,
                                  SmallVector<int64_t>(margins.size())),
                            updateStarts, window);
    };
    Value isOwned =
        toWindow(t.splat(tensorTypeOf(update).clone(b.getI1Type()), 1));
    Value fresh = toWindow(update);
    Value merged =
        t.select(isOwned, fresh, t.dynamicSlice(shard, windowStarts, window));
    return {DynamicUpdateSliceOp::create(b, shard.getType(), shard, merged,
                                         windowStarts)};
  }

  static FusionKind kind(DynamicUpdateSliceOp) { return FusionKind::Root; }

  static Access access(DynamicUpdateSliceOp, unsigned operand) {
    if (operand == 0)
      return Access::Updated;
    return operand == 1 ? Access::Once : Access::Repeated;
  }

  static void kernel(DynamicUpdateSliceOp op, KernelBuilder &b) {
    ArrayRef<int64_t> part = shapeOf(op.getUpdate());
    Index starts = startsOf(b, op.getStartIndices(), shapeOf(op), part);
    b.forEach(part, 1, [&](IndexRef index) {
      b.store(0, add(index, starts), b.element(op.getUpdate(), index));
    });
  }
};

} // namespace

void stablehlo::attachDynamicSliceRules(MLIRContext &context) {
  attach<DynamicSlice, DynamicSliceOp>(context);
  attach<DynamicUpdateSlice, DynamicUpdateSliceOp>(context);
}
