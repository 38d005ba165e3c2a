//===- Shift.cpp - Rules of slice, pad, concatenate and reverse -----------===//
//
// Along a split dimension these move elements between shards, so each device
// fetches the span that its part of the result comes from.
//
//===----------------------------------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

/// An elementwise rule in which the dimensions that `moves` are windowed.
static ShardingRule shiftRule(Operation *op, double movedShare,
                              function_ref<bool(int64_t)> moves) {
  ShardingRule rule = ShardingRule::elementwise(op);
  for (auto [dim, factor] : llvm::enumerate(rule.factors)) {
    if (!moves(static_cast<int64_t>(dim)))
      continue;
    factor.kind = FactorKind::Windowed;
    factor.movedShare = movedShare;
  }
  return rule;
}

/// A guess at a halo's part of a shard.
constexpr double haloShare = 0.1;

namespace {

struct Slice : Fuses<FusionKind::Movement, Access::Once> {
  static ShardingRule rule(SliceOp op) {
    double kept =
        static_cast<double>(op.getType().getNumElements()) /
        static_cast<double>(op.getOperand().getType().getNumElements() + 1);
    ShardingRule rule =
        shiftRule(op, std::min(haloShare, kept), [&](int64_t dim) {
          return shapeOf(op)[dim] != shapeOf(op.getOperand())[dim];
        });
    rule.linearOperands = {0};
    return rule;
  }

  static Shards partition(SliceOp op, ShardBuilder &b) {
    TensorBuilder t = tensors(b);
    Value shard = b.operands[0];
    size_t rank = rankOf(op);
    // Whole dimensions are cut first, so that less moves.
    SmallVector<int64_t> shape(shapeOf(op.getOperand()));
    SmallVector<int64_t> starts(rank), limits(shapeOf(shard));
    SmallVector<int64_t> before(rank, 1), after(rank, 1);
    SmallVector<Span> spans;
    for (auto [dim, block] : llvm::enumerate(b.resultType().getShape())) {
      int64_t start = op.getStartIndices()[dim], stride = op.getStrides()[dim];
      if (b.resultLayouts[0].dims[dim].empty()) {
        starts[dim] = start;
        limits[dim] = op.getLimitIndices()[dim];
        before[dim] = stride;
        shape[dim] = block;
        spans.push_back({0, block, block});
      } else {
        after[dim] = stride;
        // Where the first block is all of it, the others want nothing.
        spans.push_back({start,
                         block < shapeOf(op)[dim] ? block * stride : shape[dim],
                         std::max<int64_t>((block - 1) * stride + 1, 0)});
      }
    }
    shard = fetchSpans(b, t.slice(shard, starts, limits, before), shape,
                       b.operandLayouts[0], spans);
    return {t.slice(shard, SmallVector<int64_t>(rank), shapeOf(shard), after)};
  }

  static Value element(SliceOp op, KernelBuilder &b, IndexRef index) {
    Index source;
    for (auto [position, start, stride] :
         llvm::zip(index, op.getStartIndices(), op.getStrides()))
      source.push_back(position * stride + start);
    return b.element(op.getOperand(), source);
  }
};

struct Pad {
  static bool changes(PadOp op, int64_t dim) {
    return op.getEdgePaddingLow()[dim] != 0 ||
           op.getEdgePaddingHigh()[dim] != 0 ||
           op.getInteriorPadding()[dim] != 0;
  }

  static ShardingRule rule(PadOp op) {
    return shiftRule(op, haloShare,
                     [&](int64_t dim) { return changes(op, dim); });
  }

  static Shards partition(PadOp op, ShardBuilder &b) {
    SmallVector<int64_t> low(op.getEdgePaddingLow());
    SmallVector<int64_t> high(op.getEdgePaddingHigh());
    SmallVector<int64_t> interior(op.getInteriorPadding());
    SmallVector<PaddedSpan> spans;
    for (int64_t dim : llvm::seq(rankOf(op))) {
      if (b.resultAxes(dim).empty() || !changes(op, dim))
        continue;
      int64_t block = b.resultType().getDimSize(dim);
      spans.push_back({dim, {0, block, block}, low[dim], interior[dim] + 1});
      low[dim] = high[dim] = interior[dim] = 0;
    }
    Value fill = b.operands[1];
    return {tensors(b).pad(fetchPadded(b, 0, spans, fill), fill, low, high,
                           interior)};
  }

  static FusionKind kind(PadOp) { return FusionKind::Movement; }

  static Access access(PadOp, unsigned operand) {
    return operand == 0 ? Access::Once : Access::Repeated;
  }

  static Value element(PadOp op, KernelBuilder &b, IndexRef index) {
    Index source;
    Value isInside;
    for (auto [position, low, interior, extent] :
         llvm::zip(index, op.getEdgePaddingLow(), op.getInteriorPadding(),
                   shapeOf(op.getOperand()))) {
      auto [original, exists] =
          undoPadding(b, position, low, interior + 1, extent);
      source.push_back(original);
      isInside = b.both(isInside, exists);
    }
    Value fill = b.element(op.getPaddingValue(), {});
    return b.choose(
        elementTypeOf(op), isInside,
        [&] { return b.element(op.getOperand(), source); },
        [&] { return fill; });
  }
};

struct Concatenate : Fuses<FusionKind::Movement, Access::Once> {
  static int64_t dimOf(ConcatenateOp op) {
    return static_cast<int64_t>(op.getDimension());
  }

  static ShardingRule rule(ConcatenateOp op) {
    return shiftRule(op, 0.5, [&](int64_t dim) { return dim == dimOf(op); });
  }

  static Shards partition(ConcatenateOp op, ShardBuilder &b) {
    int64_t dim = dimOf(op), block = b.resultType().getDimSize(dim);
    if (b.resultAxes(dim).empty())
      return cloneOnShards(b);
    Value result;
    int64_t start = 0;
    for (auto [input, shard, layout] :
         llvm::zip(op.getInputs(), b.operands, b.operandLayouts)) {
      SmallVector<Span> spans = ShardBuilder::ownSpans(shard);
      spans[dim] = {-start, block, block};
      Value part = fetchSpans(b, shard, shapeOf(input), layout, spans);
      int64_t extent = shapeOf(input)[dim];
      result = result ? b.maskOutside(part, dim, b.resultAxes(dim), spans[dim],
                                      extent, result)
                      : part;
      start += extent;
    }
    return {result};
  }

  /// A binary search for the input that holds `index`.
  static Value elementOf(ValueRange inputs, int64_t dim, KernelBuilder &b,
                         IndexRef index) {
    if (inputs.size() == 1)
      return b.element(inputs.front(), index);
    ValueRange first = inputs.take_front(inputs.size() / 2);
    int64_t extent = 0;
    for (Value input : first)
      extent += shapeOf(input)[dim];
    Index later(index);
    later[dim] = later[dim] - extent;
    return b.choose(
        elementTypeOf(inputs.front()), b.isWithin(index[dim], extent),
        [&] { return elementOf(first, dim, b, index); },
        [&] {
          return elementOf(inputs.drop_front(first.size()), dim, b, later);
        });
  }

  static Value element(ConcatenateOp op, KernelBuilder &b, IndexRef index) {
    return elementOf(op.getInputs(), dimOf(op), b, index);
  }
};

struct Reverse : Fuses<FusionKind::Movement, Access::Once> {
  static ShardingRule rule(ReverseOp op) {
    return shiftRule(op, 1, [&](int64_t dim) {
      return llvm::is_contained(op.getDimensions(), dim);
    });
  }

  static Shards partition(ReverseOp op, ShardBuilder &b) {
    SmallVector<Span> spans = ShardBuilder::ownSpans(b.operands[0]);
    for (int64_t dim : op.getDimensions()) {
      int64_t block = spans[dim].length;
      spans[dim] = {shapeOf(op)[dim] - block, -block, block};
    }
    b.operands[0] =
        fetchSpans(b, b.operands[0], shapeOf(op), b.operandLayouts[0], spans);
    return cloneOnShards(b);
  }

  static Value element(ReverseOp op, KernelBuilder &b, IndexRef index) {
    Index source(index);
    for (int64_t dim : op.getDimensions())
      source[dim] = (shapeOf(op)[dim] - 1) - source[dim];
    return b.element(op.getOperand(), source);
  }
};

} // namespace

void stablehlo::attachShiftRules(MLIRContext &context) {
  attach<Slice, SliceOp>(context);
  attach<Pad, PadOp>(context);
  attach<Concatenate, ConcatenateOp>(context);
  attach<Reverse, ReverseOp>(context);
}
