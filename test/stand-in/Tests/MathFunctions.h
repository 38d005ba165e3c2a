//===- MathFunctions.h - The functions of libdevice under test --*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_TESTS_MATHFUNCTIONS_H
#define SHARDFIT_STANDIN_TESTS_MATHFUNCTIONS_H

// clang-format off
#define SHARDFIT_UNARY_MATH(X)                                                 \
  X(exp) X(expm1) X(log) X(log1p) X(tanh) X(sin) X(cos) X(tan) X(erf) X(erfc)  \
  X(cbrt) X(round) X(rint) X(sqrt) X(rsqrt) X(asin) X(sinh)
// clang-format on
#define SHARDFIT_BINARY_MATH(X) X(atan2) X(pow) X(fmod)

#endif // SHARDFIT_STANDIN_TESTS_MATHFUNCTIONS_H
