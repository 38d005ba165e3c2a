//===- HostScalars.cpp - Integers that the host can work out --------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;
namespace hlo = shardfit::stablehlo;

namespace {
/// Computes an integer scalar on the host, if it follows from host scalars.
class HostEvaluator {
public:
  explicit HostEvaluator(hlo::TensorBuilder &t) : b(t.loc, t.builder) {}

  Value firstRow(Value start, int64_t last) {
    Value row = evaluate(start);
    if (!row)
      return {};
    row = arith::IndexCastOp::create(b, b.getIndexType(), row);
    row = arith::MaxSIOp::create(b, row, arith::ConstantIndexOp::create(b, 0));
    return arith::MinSIOp::create(b, row,
                                  arith::ConstantIndexOp::create(b, last));
  }

private:
  Value evaluate(Value scalar, int depth = 0) {
    constexpr int deepest = 8;
    Operation *op = scalar.getDefiningOp();
    auto type = dyn_cast<IntegerType>(elementTypeOf(scalar));
    if (!op || !type || !type.isSignless() || rankOf(scalar) != 0 ||
        depth > deepest)
      return {};
    if (auto host = dyn_cast<FromHostOp>(op))
      return arith::IndexCastOp::create(b, type, host.getScalar());
    if (auto constant = dyn_cast_or_null<IntegerAttr>(hlo::matchSplat(scalar)))
      return arith::ConstantOp::create(b, constant);
    if (!isa<hlo::AddOp, hlo::SubtractOp, hlo::MultiplyOp, hlo::CompareOp,
             hlo::SelectOp, hlo::ConvertOp>(op) ||
        elementTypeOf(op->getOperands().back()).isInteger(1))
      return {};
    SmallVector<Value, 3> operands;
    for (Value operand : op->getOperands()) {
      operands.push_back(evaluate(operand, depth + 1));
      if (!operands.back())
        return {};
    }
    return build(op, type, operands);
  }

  Value build(Operation *op, IntegerType type, ValueRange operands) {
    using Test = arith::CmpIPredicate;
    // In the order of Direction.
    static constexpr Test tests[] = {Test::eq,  Test::ne,  Test::sge,
                                     Test::sgt, Test::sle, Test::slt};
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](hlo::AddOp) { return arith::AddIOp::create(b, operands); })
        .Case(
            [&](hlo::SubtractOp) { return arith::SubIOp::create(b, operands); })
        .Case(
            [&](hlo::MultiplyOp) { return arith::MulIOp::create(b, operands); })
        .Case(
            [&](hlo::SelectOp) { return arith::SelectOp::create(b, operands); })
        .Case([&](hlo::CompareOp compare) {
          return arith::CmpIOp::create(
              b, tests[static_cast<size_t>(compare.getComparisonDirection())],
              operands[0], operands[1]);
        })
        .Default([&](Operation *) -> Value {
          if (type.isInteger(1))
            return {};
          Value wide =
              arith::IndexCastOp::create(b, b.getIndexType(), operands[0]);
          return arith::IndexCastOp::create(b, type, wide);
        });
  }

  ImplicitLocOpBuilder b;
};
} // namespace

Value shardfit::buildHostRow(hlo::TensorBuilder &t, Value start, int64_t last) {
  return HostEvaluator(t).firstRow(start, last);
}
