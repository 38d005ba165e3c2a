//===- Fetch.cpp - Gets the elements that a shard lacks -------------------===//
//
// Where a device has most of what it wants, only the rest is exchanged, and the
// two are joined by ops that fuse into their user. So a halo takes the memory
// of a halo, and not of a second shard.
//
//===----------------------------------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

namespace {
/// Fetches along one dimension, and leaves the others as they are.
class DimFetcher {
public:
  DimFetcher(ShardBuilder &b, Value shard, ArrayRef<int64_t> shape,
             const Layout &layout, int64_t dim)
      : b(b), shard(shard), shape(shape), layout(layout), dim(dim) {}

  Value fetch(Span span) {
    int64_t block = shapeOf(shard)[dim];
    int64_t end = span.offset + span.length;
    bool isInFirstBlockOnly = span.offset >= 0 && end <= block &&
                              span.offset + span.step >= shape[dim];
    if (layout.dims[dim].empty() || isInFirstBlockOnly)
      return shift(shard, -span.offset, span.length);
    if (std::optional<int64_t> only = findOnlyReceiver(span))
      return fetchForOne(span, *only);
    if (span.step != block || span.offset >= block || end <= 0)
      return exchange(span);

    SmallVector<Value, 3> parts;
    if (span.offset < 0)
      parts.push_back(exchange({span.offset, block, -span.offset}));
    parts.push_back(tensors(b).sliceDim(
        shard, dim, std::max<int64_t>(span.offset, 0), std::min(end, block)));
    if (end > block)
      parts.push_back(exchange({block, block, end - block}));
    return tensors(b).concatenate(parts, dim);
  }

private:
  Value exchange(Span span) {
    SmallVector<Span> spans = ShardBuilder::ownSpans(shard);
    spans[dim] = span;
    return b.fetch(shard, shape, layout, spans);
  }

  /// `length` elements, with the first of `value` at `place`.
  Value shift(Value value, int64_t place, int64_t length) {
    SmallVector<int64_t> none(rankOf(value)), low = none, high = none;
    low[dim] = place;
    high[dim] = length - place - shapeOf(value)[dim];
    TensorBuilder t = tensors(b);
    return t.pad(value, t.identity(elementTypeOf(value), Reduction::Sum), low,
                 high, none);
  }

  /// The block whose span holds all of a small tensor, if no other meets it.
  std::optional<int64_t> findOnlyReceiver(Span span) const {
    if (span.length == 0 || span.step < span.length ||
        2 * shape[dim] > span.length)
      return std::nullopt;
    int64_t block = llvm::divideFloorSigned(-span.offset, span.step);
    if (block < 0 || span.offset + block * span.step + span.length < shape[dim])
      return std::nullopt;
    return block;
  }

  Value fetchForOne(Span span, int64_t receiver) {
    int64_t extent = shape[dim];
    return shift(exchange({-receiver * extent, extent, extent}),
                 -(span.offset + receiver * span.step), span.length);
  }

  ShardBuilder &b;
  Value shard;
  ArrayRef<int64_t> shape;
  const Layout &layout;
  int64_t dim;
};
} // namespace

Value stablehlo::fetchSpans(ShardBuilder &b, Value shard,
                            ArrayRef<int64_t> whole, const Layout &layout,
                            ArrayRef<Span> spans) {
  SmallVector<int64_t> shape(whole);
  for (auto [dim, span] : llvm::enumerate(spans)) {
    if (span == ShardBuilder::ownSpans(shard)[dim])
      continue;
    shard = DimFetcher(b, shard, shape, layout, static_cast<int64_t>(dim))
                .fetch(span);
    // To the next dimension, the windows are the blocks of a longer tensor.
    shape[dim] = span.length * sizeOf(layout.dims[dim]);
  }
  return shard;
}

Value stablehlo::fetchPadded(ShardBuilder &b, unsigned operand,
                             ArrayRef<PaddedSpan> spans, Value fill) {
  Value shard = b.operands[operand];
  ArrayRef<int64_t> shape = shapeOf(b.op->getOperand(operand));
  const Layout &layout = b.operandLayouts[operand];

  // Devices may start at different places between two dilated elements: each
  // fetches enough for the worst of them, and then skips its own phase.
  SmallVector<Span> source = ShardBuilder::ownSpans(shard);
  SmallVector<Span> phases(shape.size());
  SmallVector<int64_t> holes(shape.size()), lengths(shapeOf(shard));
  for (auto [dim, span, low, dilation] : spans) {
    int64_t offset = llvm::divideFloorSigned(span.offset - low, dilation);
    Span &phase = phases[dim];
    phase = {span.offset - low - offset * dilation, span.step % dilation};
    int64_t worst = phase.offset + phase.step * (sizeOf(layout.dims[dim]) - 1);
    source[dim] = {offset, span.step / dilation,
                   llvm::divideCeilSigned(worst + span.length, dilation)};
    holes[dim] = dilation - 1;
    lengths[dim] = span.length;
  }
  Value value = fetchSpans(b, shard, shape, layout, source);
  for (const PaddedSpan &padded : spans)
    value = b.maskOutside(value, padded.dim, layout.dims[padded.dim],
                          source[padded.dim], shape[padded.dim], fill);

  TensorBuilder t = tensors(b);
  value = t.pad(value, fill, SmallVector<int64_t>(shape.size()), holes, holes);
  if (shapeOf(value) == ArrayRef(lengths))
    return value;
  SmallVector<Value> starts;
  for (auto [axes, phase] : llvm::zip(layout.dims, phases))
    starts.push_back(blockOffsetTensor(b, axes, phase.step, phase.offset));
  return t.dynamicSlice(value, starts, lengths);
}
