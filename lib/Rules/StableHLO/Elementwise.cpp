//===- Elementwise.cpp - Rules of ops that work element by element --------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

/// Scaling each part of a sum is scaling the sum only if the scale is an
/// ordinary number: infinity would turn parts of opposite signs into NaN.
static bool isOrdinaryConstant(Value value) {
  Attribute splat = matchSplat(value);
  if (auto real = dyn_cast_or_null<FloatAttr>(splat))
    return real.getValue().isNormal();
  return isa_and_nonnull<IntegerAttr>(splat);
}

static SmallVector<int, 2> findLinearOperands(Operation *op) {
  Type type = elementTypeOf(op->getResult(0));
  if (type.isInteger(1))
    return {};
  if (isa<AddOp, SubtractOp>(op))
    return {0, 1};
  if (isa<NegateOp>(op))
    return {0};
  bool dividesFloats = isa<DivideOp>(op) && isa<FloatType>(type);
  if ((isa<MultiplyOp>(op) || dividesFloats) &&
      isOrdinaryConstant(op->getOperand(1)))
    return {0};
  if (isa<MultiplyOp>(op) && isOrdinaryConstant(op->getOperand(0)))
    return {1};
  return {};
}

namespace {
template <FusionKind Kind>
struct Elementwise {
  /// Import expands a bitcast between widths, which is not elementwise.
  static bool changesRank(Operation *op) {
    return isa<BitcastConvertOp>(op) &&
           rankOf(op->getOperand(0)) != rankOf(op->getResult(0));
  }

  static ShardingRule rule(Operation *op) {
    ShardingRule rule = ShardingRule::elementwise(op);
    rule.linearOperands = findLinearOperands(op);
    return rule;
  }

  static FusionKind kind(Operation *) { return Kind; }

  static Access access(Operation *op, unsigned operand) {
    return rankOf(op->getOperand(operand)) == rankOf(op->getResult(0))
               ? Access::SamePlace
               : Access::Repeated;
  }

  static Value element(Operation *op, KernelBuilder &b, IndexRef index) {
    if (changesRank(op))
      return {};
    SmallVector<Value, 3> scalars;
    for (Value operand : op->getOperands())
      scalars.push_back(b.element(operand, index.take_front(rankOf(operand))));
    return emitArithmetic(b, op, scalars);
  }
};
} // namespace

void stablehlo::attachElementwiseRules(MLIRContext &context) {
  attach<Elementwise<FusionKind::Cheap>, AbsOp, AddOp, AndOp, BitcastConvertOp,
         CeilOp, ClampOp, CompareOp, ComplexOp, ConvertOp, CountLeadingZerosOp,
         FloorOp, ImagOp, IsFiniteOp, MaximumOp, MinimumOp, MultiplyOp,
         NegateOp, NotOp, OrOp, PopcntOp, RealOp, ReducePrecisionOp,
         RoundNearestAfzOp, RoundNearestEvenOp, SelectOp, ShiftLeftOp,
         ShiftRightArithmeticOp, ShiftRightLogicalOp, SignOp, SubtractOp,
         XorOp>(context);
  attach<Elementwise<FusionKind::Costly>, Atan2Op, CbrtOp, CosineOp, DivideOp,
         ExponentialOp, ExponentialMinusOneOp, LogOp, LogPlusOneOp, LogisticOp,
         PowerOp, RemainderOp, RsqrtOp, SineOp, SqrtOp, TanOp, TanhOp>(context);
}

void stablehlo::attachChloRules(MLIRContext &context) {
  attach<Elementwise<FusionKind::Costly>, chlo::AcosOp, chlo::AcoshOp,
         chlo::AsinOp, chlo::AsinhOp, chlo::AtanOp, chlo::AtanhOp, chlo::CoshOp,
         chlo::ErfOp, chlo::ErfcOp, chlo::SinhOp>(context);
}
