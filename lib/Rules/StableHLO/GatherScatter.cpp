//===- GatherScatter.cpp - Rules of gather and scatter --------------------===//
//
// An indexed dimension may be split where slices are one element thick: each
// device then serves the indices that fall in its shard.
//
//===----------------------------------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

/// The slices' extent along each dimension of the operand.
static SmallVector<int64_t> sliceSizes(const SliceMap &map, Value operand,
                                       Value slices) {
  SmallVector<int64_t> sizes(rankOf(operand), 1);
  for (auto [dim, operandDim] :
       llvm::zip(map.windowDims, map.operandWindowDims))
    sizes[operandDim] = shapeOf(slices)[dim];
  return sizes;
}

/// The operand dimension that runs along with this one of the indices, or -1.
static int64_t pairOf(const SliceMap &map, int64_t indexDim) {
  const auto *found = llvm::find(map.pairedIndexDims, indexDim);
  return found == map.pairedIndexDims.end()
             ? -1
             : map.pairedOperandDims[found - map.pairedIndexDims.begin()];
}

namespace {
struct SliceFactors {
  TensorFactors operand, indices, slices;
};
} // namespace

/// `indexedKind` is for the operand's indexed dimensions, and `batchKind` for
/// the indices' own. Without a kind, those stay whole.
static SliceFactors addSliceFactors(ShardingRule &rule, const SliceMap &map,
                                    Value operand, Value indices, Value slices,
                                    FactorKind indexedKind,
                                    std::optional<FactorKind> batchKind) {
  SliceFactors dims{TensorFactors(rankOf(operand)),
                    TensorFactors(rankOf(indices)),
                    TensorFactors(rankOf(slices))};
  for (auto [dim, indexDim] : llvm::zip(map.batchDims, map.indexBatchDims)) {
    int64_t paired = pairOf(map, indexDim);
    std::optional<FactorKind> kind =
        paired >= 0 ? FactorKind::Parallel : batchKind;
    if (!kind)
      continue;
    dims.slices[dim] = {rule.addFactor(shapeOf(slices)[dim], *kind)};
    dims.indices[indexDim] = dims.slices[dim];
    if (paired >= 0)
      dims.operand[paired] = dims.slices[dim];
  }
  for (auto [dim, operandDim] :
       llvm::zip(map.windowDims, map.operandWindowDims))
    if (int64_t size = shapeOf(slices)[dim];
        size == shapeOf(operand)[operandDim] &&
        !llvm::is_contained(map.indexedDims, operandDim))
      dims.slices[dim] = dims.operand[operandDim] = {rule.addFactor(size)};
  SmallVector<int64_t> sizes = sliceSizes(map, operand, slices);
  for (int64_t dim : map.indexedDims)
    if (sizes[dim] == 1)
      dims.operand[dim] = {rule.addFactor(shapeOf(operand)[dim], indexedKind)};
  return dims;
}

static bool splitsIndexedDims(ShardBuilder &b, const SliceMap &map) {
  return llvm::any_of(map.indexedDims, [&](int64_t dim) {
    return !b.operandAxes(0, dim).empty();
  });
}

/// Rewrites each entry of the index vectors, given the dimension it addresses.
static Value mapIndices(TensorBuilder t, const SliceMap &map, Value indices,
                        function_ref<Value(Value, int64_t)> rewrite) {
  if (map.vectorDim == rankOf(indices))
    return rewrite(indices, map.indexedDims.front());
  SmallVector<Value> entries;
  for (int64_t i : llvm::seq<int64_t>(map.indexedDims.size()))
    entries.push_back(rewrite(t.sliceDim(indices, map.vectorDim, i, i + 1),
                              map.indexedDims[i]));
  return t.concatenate(entries, map.vectorDim);
}

static Value toLocalPositions(ShardBuilder &b, Value positions, int64_t dim) {
  if (b.operandAxes(0, dim).empty())
    return positions;
  TensorBuilder t = tensors(b);
  Value first =
      blockOffsetTensor(b, b.operandAxes(0, dim), shapeOf(b.operands[0])[dim]);
  return t.apply<SubtractOp>(positions, t.broadcast(first, shapeOf(positions)));
}

/// The operand index of element `index` of the slices. `start` turns an entry
/// of the index vector, and the number of places for the slice, into a start.
static Index operandIndex(KernelBuilder &b, const SliceMap &map, Value operand,
                          Value indices, Value slices, IndexRef index,
                          function_ref<AffineExpr(Value, int64_t)> start) {
  Index result(rankOf(operand), b.constant(0));
  Index vector(rankOf(indices), b.constant(0));
  for (auto [dim, indexDim] : llvm::zip(map.batchDims, map.indexBatchDims))
    vector[indexDim] = index[dim];
  for (auto [dim, indexDim] :
       llvm::zip(map.pairedOperandDims, map.pairedIndexDims))
    result[dim] = vector[indexDim];
  SmallVector<int64_t> sizes = sliceSizes(map, operand, slices);
  for (int64_t i : llvm::seq<int64_t>(map.indexedDims.size())) {
    if (map.vectorDim < rankOf(indices))
      vector[map.vectorDim] = b.constant(i);
    int64_t dim = map.indexedDims[i];
    result[dim] = start(positionAt(b, indices, vector),
                        shapeOf(operand)[dim] - sizes[dim] + 1);
  }
  for (auto [dim, operandDim] :
       llvm::zip(map.windowDims, map.operandWindowDims))
    result[operandDim] = result[operandDim] + index[dim];
  return result;
}

namespace {

struct Gather : Fuses<FusionKind::Cheap, Access::Repeated> {
  static ShardingRule rule(GatherOp op) {
    ShardingRule rule;
    SliceFactors dims = addSliceFactors(
        rule, SliceMap(op), op.getOperand(), op.getStartIndices(), op,
        FactorKind::Reduced, FactorKind::Parallel);
    rule.operands = {dims.operand, dims.indices};
    rule.results = {dims.slices};
    rule.masksPadding = true;
    return rule;
  }

  static Shards partition(GatherOp op, ShardBuilder &b) {
    TensorBuilder t = tensors(b);
    SliceMap map(op);
    Value shard = b.operands[0];
    SmallVector<int64_t> sizes(op.getSliceSizes());
    for (auto [size, block] : llvm::zip(sizes, shapeOf(shard)))
      size = std::min(size, block);

    Value isOwned;
    auto localize = [&](Value entries, int64_t dim) {
      int64_t last = shapeOf(op.getOperand())[dim] - op.getSliceSizes()[dim];
      Value local =
          toLocalPositions(b, clampedPositions(t, entries, 0, last), dim);
      if (b.operandAxes(0, dim).empty())
        return local;
      Value here =
          t.compare(Direction::EQ, local,
                    clampedPositions(t, local, 0, shapeOf(shard)[dim] - 1));
      isOwned = isOwned ? t.apply<AndOp>(isOwned, here) : here;
      return local;
    };
    if (splitsIndexedDims(b, map))
      b.operands[1] = mapIndices(t, map, b.operands[1], localize);

    Value slices = cloneOnShards(b).front();
    slices.getDefiningOp<GatherOp>().setSliceSizes(sizes);
    if (!isOwned)
      return {slices};
    ArrayRef<int64_t> shape = shapeOf(slices);
    isOwned = t.broadcast(t.reshape(isOwned, pick(shape, map.batchDims)), shape,
                          map.batchDims);
    Value zero = b.identity(elementTypeOf(op), Reduction::Sum);
    return {t.select(isOwned, slices, t.broadcast(zero, shape))};
  }

  static Value element(GatherOp op, KernelBuilder &b, IndexRef index) {
    return b.element(op.getOperand(),
                     operandIndex(b, SliceMap(op), op.getOperand(),
                                  op.getStartIndices(), op, index,
                                  [&](Value position, int64_t places) {
                                    return b.clamp(position, places);
                                  }));
  }
};

struct Scatter {
  static ShardingRule rule(ScatterOp op) {
    ShardingRule rule;
    // Updates can be spread over devices only if their order does not matter.
    std::optional<FactorKind> batchKind;
    if (std::optional<Reduction> reduction = matchReduction(op.getBody())) {
      batchKind = FactorKind::Reduced;
      rule.reduction = *reduction;
      rule.accumulator = 0;
    }
    SliceFactors dims = addSliceFactors(
        rule, SliceMap(op), op.getOperand(0), op.getScatterIndices(),
        op.getUpdates().front(), FactorKind::Parallel, batchKind);
    size_t count = op.getNumResults();
    rule.operands.assign(count, dims.operand);
    rule.operands.push_back(dims.indices);
    rule.operands.append(count, dims.slices);
    rule.results.assign(count, dims.operand);
    return rule;
  }

  static Shards partition(ScatterOp op, ShardBuilder &b) {
    TensorBuilder t = tensors(b);
    SliceMap map(op);
    Value &indices = b.operands[op.getNumResults()];
    // An index outside the shard is out of bounds, so its update is dropped.
    if (splitsIndexedDims(b, map))
      indices = mapIndices(t, map, indices, [&](Value entries, int64_t dim) {
        int64_t extent = shapeOf(op.getOperand(0))[dim];
        return toLocalPositions(b, clampedPositions(t, entries, -1, extent),
                                dim);
      });
    Shards results = cloneOnShards(b);
    // Padded indices may repeat real ones.
    if (!b.resultLayouts[0].unreduced.empty())
      results.front().getDefiningOp<ScatterOp>().removeUniqueIndicesAttr();
    return results;
  }

  static FusionKind kind(ScatterOp) { return FusionKind::Root; }

  static Access access(ScatterOp op, unsigned operand) {
    if (operand < op.getNumResults())
      return Access::Updated;
    return operand == op.getNumResults() ? Access::Repeated : Access::Once;
  }

  /// Whether updates that differ along this dimension never meet.
  static bool isIndependent(ScatterOp op, const SliceMap &map, int64_t dim) {
    if (op.getUniqueIndices().value_or(false))
      return true;
    for (auto [own, operandDim] :
         llvm::zip(map.windowDims, map.operandWindowDims))
      if (own == dim)
        return !llvm::is_contained(map.indexedDims, operandDim);
    for (auto [own, indexDim] : llvm::zip(map.batchDims, map.indexBatchDims))
      if (own == dim)
        return pairOf(map, indexDim) >= 0;
    return false;
  }

  static void update(ScatterOp op, const SliceMap &map, KernelBuilder &b,
                     IndexRef index) {
    Value fits;
    Index target = operandIndex(
        b, map, op.getOperand(0), op.getScatterIndices(),
        op.getUpdates().front(), index, [&](Value position, int64_t places) {
          Value end = b.integer(b.getI64Type(), places);
          fits = b.both(fits, arith::CmpIOp::create(
                                  b, arith::CmpIPredicate::ult, position, end));
          return b.clamp(position, places);
        });
    b.when(fits, [&] {
      Values scalars;
      for (unsigned i = 0; i < op.getNumResults(); ++i)
        scalars.push_back(b.load(i, target));
      for (Value updates : op.getUpdates())
        scalars.push_back(b.element(updates, index));
      for (auto [i, value] : llvm::enumerate(b.call(op.getBody(), scalars)))
        b.store(i, target, value);
    });
  }

  /// Updates that may meet run in order on one thread, so there are no atomics
  /// and every run gives the same bits.
  static void kernel(ScatterOp op, KernelBuilder &b) {
    SliceMap map(op);
    ArrayRef<int64_t> shape = shapeOf(op.getUpdates().front());
    SmallVector<int64_t> parallel, serial;
    for (int64_t dim : llvm::seq<int64_t>(shape.size())) {
      int64_t run = shape[dim];
      if (isIndependent(op, map, dim)) {
        run = dim + 1 == std::ssize(shape) ? b.getPreferredRun() : 1;
        while (shape[dim] % run != 0)
          --run;
      }
      serial.push_back(run);
      parallel.push_back(run == 0 ? 0 : shape[dim] / run);
    }
    if (tensorTypeOf(op.getResult(0)).getNumElements() == 0)
      parallel = {0};
    b.forEach(parallel, llvm::product_of(serial), [&](IndexRef outer) {
      b.fold(serial, {}, [&](IndexRef inner, ValueRange) {
        Index index;
        for (auto [major, run, minor] : llvm::zip(outer, serial, inner))
          index.push_back(major * run + minor);
        update(op, map, b, index);
        return Values();
      });
    });
  }
};

} // namespace

void stablehlo::attachGatherScatterRules(MLIRContext &context) {
  attach<Gather, GatherOp>(context);
  attach<Scatter, ScatterOp>(context);
}
