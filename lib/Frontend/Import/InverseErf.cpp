//===- InverseErf.cpp - The inverse of the error function -----------------===//

#include "InverseErf.h"

#include <numbers>

using namespace mlir;
using namespace shardfit;
using namespace shardfit::stablehlo;

static Value polynomial(TensorBuilder &b, Value x,
                        ArrayRef<double> highestFirst) {
  Value sum = b.splatLike(x, highestFirst.front());
  for (double coefficient : highestFirst.drop_front()) {
    Value scaled = b.apply<MultiplyOp>(sum, x);
    sum = b.apply<AddOp>(scaled, b.splatLike(x, coefficient));
  }
  return sum;
}

/// The single-precision polynomials of M. Giles, "Approximating the erfinv
/// function" (2010). They hold as far into the tails as an f32 reaches.
static Value estimate(TensorBuilder &b, Value x) {
  Value square = b.apply<MultiplyOp>(x, x);
  Value w = b.apply<NegateOp>(b.apply<LogPlusOneOp>(b.apply<NegateOp>(square)));
  w = b.apply<MinimumOp>(w, b.splatLike(w, 16));
  Value centre = polynomial(b, b.apply<SubtractOp>(w, b.splatLike(w, 2.5)),
                            {2.81022636e-08, 3.43273939e-07, -3.5233877e-06,
                             -4.39150654e-06, 0.00021858087, -0.00125372503,
                             -0.00417768164, 0.246640727, 1.50140941});
  Value root = b.apply<SqrtOp>(w);
  Value tail = polynomial(b, b.apply<SubtractOp>(root, b.splatLike(w, 3)),
                          {-0.000200214257, 0.000100950558, 0.00134934322,
                           -0.00367342844, 0.00573950773, -0.0076224613,
                           0.00943887047, 1.00167406, 2.83297682});
  Value isCentral = b.compare(Direction::LT, w, b.splatLike(w, 5));
  return b.apply<MultiplyOp>(b.select(isCentral, centre, tail), x);
}

/// Newton's method, for an `x` that is not negative. In the tail it works on
/// the logarithm of erfc, which keeps its digits there and is nearly a
/// parabola.
static Value refine(TensorBuilder &b, Value y, Value x) {
  constexpr int steps = 5;
  Value isCentral = b.compare(Direction::LT, x, b.splatLike(x, 0.5));
  Value rest = b.apply<SubtractOp>(b.splatLike(x, 1), x);
  for (int step = 0; step < steps; ++step) {
    Value central = b.apply<SubtractOp>(x, b.apply<chlo::ErfOp>(y));
    Value beyond = b.apply<chlo::ErfcOp>(y);
    Value tail = b.apply<MultiplyOp>(
        b.apply<LogOp>(b.apply<DivideOp>(beyond, rest)), beyond);
    Value growth = b.apply<ExponentialOp>(b.apply<MultiplyOp>(y, y));
    Value inverseSlope = b.apply<MultiplyOp>(
        growth, b.splatLike(x, 0.5 / std::numbers::inv_sqrtpi));
    y = b.apply<AddOp>(
        y,
        b.apply<MultiplyOp>(b.select(isCentral, central, tail), inverseSlope));
  }
  return y;
}

Value shardfit::buildInverseErf(TensorBuilder &b, Value operand) {
  Type element = elementTypeOf(operand);
  Value x =
      element.isF64() ? operand : b.convert(operand, b.builder.getF32Type());
  Value size = b.apply<AbsOp>(x);
  Value y = estimate(b, size);
  if (element.isF64())
    y = refine(b, y, size);
  Value isEnd = b.compare(Direction::EQ, size, b.splatLike(x, 1));
  y = b.select(isEnd, b.splatLike(x, INFINITY), y);
  return b.convert(b.apply<MultiplyOp>(y, b.apply<SignOp>(x)), element);
}
