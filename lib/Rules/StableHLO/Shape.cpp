//===- Shape.cpp - Rules of constants, broadcasts and reshapes ------------===//

#include "Families.h"

#include <numeric>

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

namespace {

struct Constant : Fuses<FusionKind::Movement, Access::Once> {
  static ShardingRule rule(stablehlo::ConstantOp op) {
    return matchSplat(op) ? ShardingRule::elementwise(op)
                          : ShardingRule::whole(op);
  }

  static Shards partition(stablehlo::ConstantOp op, ShardBuilder &b) {
    if (!matchSplat(op))
      return cloneOnShards(b);
    return {stablehlo::ConstantOp::create(
        b, b.resultType(),
        cast<DenseElementsAttr>(op.getValue()).resizeSplat(b.resultType()))};
  }

  static Value element(stablehlo::ConstantOp op, KernelBuilder &b, IndexRef) {
    Attribute value = matchSplat(op);
    return value ? scalars::constant(b, elementTypeOf(op), value) : Value();
  }
};

struct Iota : Fuses<FusionKind::Movement, Access::Once> {
  static ShardingRule rule(IotaOp op) { return ShardingRule::elementwise(op); }

  static Shards partition(IotaOp op, ShardBuilder &b) {
    auto dim = static_cast<int64_t>(op.getIotaDimension());
    if (b.resultAxes(dim).empty())
      return cloneOnShards(b);
    // Counted in integers, so that each element is rounded once.
    TensorBuilder t = tensors(b);
    ArrayRef<int64_t> shape = b.resultType().getShape();
    Value first =
        t.broadcast(blockOffsetTensor(b, b.resultAxes(dim), shape[dim]), shape);
    Value sum = t.apply<AddOp>(t.iota(shape, b.getI64Type(), dim), first);
    return {t.convert(sum, elementTypeOf(op))};
  }

  static Value element(IotaOp op, KernelBuilder &b, IndexRef index) {
    return scalars::convert(b, b.getIndexIntegerType(), elementTypeOf(op),
                            b.materialize(index[op.getIotaDimension()]));
  }
};

struct Broadcast {
  static ShardingRule rule(BroadcastInDimOp op) {
    ShardingRule rule = ShardingRule::whole(op);
    for (auto [dim, size] : llvm::enumerate(shapeOf(op)))
      rule.results[0][dim] = {rule.addFactor(size)};
    for (auto [dim, target] : llvm::enumerate(op.getBroadcastDimensions()))
      if (shapeOf(op.getOperand())[dim] == shapeOf(op)[target])
        rule.operands[0][dim] = rule.results[0][target];
    if (!grows(op))
      rule.linearOperands = {0};
    return rule;
  }

  static bool grows(BroadcastInDimOp op) {
    return op.getType().getNumElements() !=
           op.getOperand().getType().getNumElements();
  }

  static FusionKind kind(BroadcastInDimOp op) {
    return !grows(op) && llvm::is_sorted(op.getBroadcastDimensions())
               ? FusionKind::Reshape
               : FusionKind::Movement;
  }

  static Access access(BroadcastInDimOp op, unsigned) {
    if (kind(op) == FusionKind::Reshape)
      return Access::SamePlace;
    return grows(op) ? Access::Repeated : Access::Once;
  }

  static Value element(BroadcastInDimOp op, KernelBuilder &b, IndexRef index) {
    return b.element(op.getOperand(), pick(index, op.getBroadcastDimensions()));
  }
};

struct Transpose : Fuses<FusionKind::Movement, Access::Once> {
  static ShardingRule rule(TransposeOp op) {
    ShardingRule rule = ShardingRule::elementwise(op);
    for (auto [dim, source] : llvm::enumerate(op.getPermutation()))
      rule.operands[0][source] = rule.results[0][dim];
    rule.linearOperands = {0};
    return rule;
  }

  static Value element(TransposeOp op, KernelBuilder &b, IndexRef index) {
    Index source(index);
    for (auto [position, dim] : llvm::zip(index, op.getPermutation()))
      source[dim] = position;
    return b.element(op.getOperand(), source);
  }
};

/// Walks the dimensions of one side of a reshape, major to minor.
struct Cursor {
  ArrayRef<int64_t> shape;
  TensorFactors &factors;
  size_t next = 0;
  /// What is left of dimension `next - 1`.
  int64_t left = 1;

  /// False at the end of the shape.
  bool refill() {
    while (left == 1 && next < shape.size())
      left = shape[next++];
    return left != 1;
  }
  bool isWhole(int64_t size) const { return shape[next - 1] == size; }
  void take(int factor, int64_t size) {
    factors[next - 1].push_back(factor);
    left /= size;
  }
};

struct Reshape : Fuses<FusionKind::Reshape, Access::SamePlace> {
  /// Cuts both shapes into their common major parts: [8, 3] and [2, 12] share
  /// the factors 2, 4 and 3.
  static ShardingRule rule(ReshapeOp op) {
    ShardingRule rule = ShardingRule::whole(op);
    rule.linearOperands = {0};
    if (op.getType().getNumElements() == 0)
      return rule;
    Cursor from{shapeOf(op.getOperand()), rule.operands[0]};
    Cursor to{shapeOf(op), rule.results[0]};
    while (from.refill() && to.refill()) {
      int64_t common = std::gcd(from.left, to.left);
      if (common == 1) {
        skipToCommonBoundary(from, to);
        continue;
      }
      int factor = rule.addFactor(common);
      rule.factors[factor].mustDivide =
          !from.isWhole(common) || !to.isWhole(common);
      from.take(factor, common);
      to.take(factor, common);
    }
    return rule;
  }

  static void skipToCommonBoundary(Cursor &from, Cursor &to) {
    while (from.left != to.left) {
      Cursor &smaller = from.left < to.left ? from : to;
      smaller.left *= smaller.shape[smaller.next++];
    }
    from.left = to.left = 1;
  }

  static Value element(ReshapeOp op, KernelBuilder &b, IndexRef index) {
    return b.element(op.getOperand(),
                     b.delinearize(b.linearize(index, shapeOf(op)),
                                   shapeOf(op.getOperand())));
  }
};

} // namespace

void stablehlo::attachShapeRules(MLIRContext &context) {
  attach<Constant, stablehlo::ConstantOp>(context);
  attach<Iota, IotaOp>(context);
  attach<Broadcast, BroadcastInDimOp>(context);
  attach<Transpose, TransposeOp>(context);
  attach<Reshape, ReshapeOp>(context);
}
