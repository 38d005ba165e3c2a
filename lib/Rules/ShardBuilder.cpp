//===- ShardBuilder.cpp - Builds one device's part of an op ---------------===//

#include "shardfit/Rules/ShardBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace shardfit;

RankedTensorType shardfit::shardType(Type whole, const Layout &layout) {
  auto type = cast<RankedTensorType>(whole);
  return type.clone(localShape(type.getShape().vec(), layout));
}

SmallVector<Value> shardfit::cloneOnShards(ShardBuilder &builder) {
  Operation *copy = builder.clone(*builder.op);
  copy->removeDiscardableAttr(shardingsAttrName);
  copy->removeDiscardableAttr(originsAttrName);
  copy->setOperands(builder.operands);
  copy->setLoc(builder.getLoc());
  for (OpResult result : copy->getResults())
    if (isTensor(result))
      result.setType(builder.resultType(result.getResultNumber()));
  return copy->getResults();
}

RankedTensorType ShardBuilder::resultType(unsigned result) const {
  return shardType(op->getResult(result).getType(), resultLayouts[result]);
}

Value ShardBuilder::constant(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value ShardBuilder::blockOffset(const AxisList &axes, int64_t step,
                                int64_t offset) {
  if (axes.empty() || step == 0)
    return constant(offset);
  Value value = round ? round : AxisIndexOp::create(*this, grid.toGroup(axes));
  if (step != 1)
    value = arith::MulIOp::create(*this, value, constant(step));
  if (offset != 0)
    value = arith::AddIOp::create(*this, value, constant(offset));
  return value;
}

Value ShardBuilder::resize(Value shard, ArrayRef<int64_t> shape) {
  if (shapeOf(shard) == shape)
    return shard;
  return ResizeOp::create(*this, tensorTypeOf(shard).clone(shape), shard);
}

Value ShardBuilder::resizeDim(Value shard, int64_t dim, int64_t extent) {
  return resize(shard, withExtent(tensorTypeOf(shard), dim, extent).getShape());
}

Value ShardBuilder::takeBlock(Value value, int64_t dim, const AxisList &axes) {
  if (axes.empty())
    return value;
  int64_t block = blockSize(shapeOf(value)[dim], axes);
  value = resizeDim(value, dim, block * sizeOf(axes));
  return LocalSliceOp::create(*this,
                              withExtent(tensorTypeOf(value), dim, block),
                              value, dim, blockOffset(axes, 1));
}

Value ShardBuilder::allGather(Value shard, int64_t dim, const AxisList &axes) {
  if (axes.empty())
    return shard;
  return AllGatherOp::create(
      *this,
      withExtent(tensorTypeOf(shard), dim, shapeOf(shard)[dim] * sizeOf(axes)),
      shard, grid.toGroup(axes), dim);
}

Value ShardBuilder::identity(Type element, Reduction reduction) {
  return IdentityOp::create(*this, RankedTensorType::get({}, element),
                            reduction);
}

Value ShardBuilder::maskOutside(Value value, int64_t dim, const AxisList &axes,
                                Span span, int64_t extent, Value otherwise) {
  int64_t lastOffset = span.offset + (sizeOf(axes) - 1) * span.step;
  if (std::min(span.offset, lastOffset) >= 0 &&
      std::max(span.offset, lastOffset) + span.length <= extent)
    return value;
  Value begin = blockOffset(axes, -span.step, -span.offset);
  Value end = blockOffset(axes, -span.step, extent - span.offset);
  return MaskOp::create(*this, value, otherwise, getI64IntegerAttr(dim), begin,
                        end);
}

Value ShardBuilder::maskPadding(Value shard, int64_t dim, const AxisList &axes,
                                int64_t extent, Value otherwise) {
  return maskOutside(shard, dim, axes, ownSpans(shard)[dim], extent, otherwise);
}

SmallVector<Span> ShardBuilder::ownSpans(Value shard) {
  return llvm::map_to_vector(
      shapeOf(shard), [](int64_t block) { return Span{0, block, block}; });
}

Value ShardBuilder::fetch(Value shard, ArrayRef<int64_t> shape,
                          const Layout &layout, ArrayRef<Span> spans) {
  SmallVector<int64_t> offsets, steps, lengths;
  bool isLocal = true;
  for (auto [span, axes, block, extent] :
       llvm::zip_equal(spans, layout.dims, shapeOf(shard), shape)) {
    offsets.push_back(span.offset);
    steps.push_back(span.step);
    lengths.push_back(span.length);
    bool needsOwnBlockOnly = span.step == block && span.length <= block;
    bool needsFirstBlockOnly = extent <= block && span.step >= extent;
    isLocal &= span.offset == 0 &&
               (axes.empty() || needsOwnBlockOnly || needsFirstBlockOnly);
  }
  if (isLocal)
    return resize(shard, lengths);
  if (round)
    llvm::report_fatal_error("a slice cannot fetch from its neighbours");
  ShardingAttr sharding = grid.toSharding(layout.reduced());
  return ExchangeOp::create(*this, tensorTypeOf(shard).clone(lengths), shard,
                            sharding, sharding, shape, offsets, steps);
}
