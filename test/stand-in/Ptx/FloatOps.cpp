//===- FloatOps.cpp - Floating-point instructions -------------------------===//
//
// The 16-bit types compute in double precision. The warp sets the host's
// rounding mode around a step that asks for another one. Approximate
// instructions are as exact as the host's math library.
//
//===----------------------------------------------------------------------===//

#include "Ptx/Emitter.h"

namespace shardfit::standin {

namespace {

using U = uint64_t;

/// As `lanewise`, for a lambda on floats.
template <typename Float, typename Body>
LaneFunction onFloats(Body) {
  return lanewise([](U a, U b, U c) {
    Float x = fromBits<Float>(a), y = fromBits<Float>(b),
          z = fromBits<Float>(c);
    if constexpr (std::is_invocable_v<Body, Float>)
      return toBits(Body()(x));
    else if constexpr (std::is_invocable_v<Body, Float, Float>)
      return toBits(Body()(x, y));
    else
      return toBits(Body()(x, y, z));
  });
}

struct FloatOp {
  std::string_view name;
  size_t operandCount;
  LaneFunction function;
};

template <typename F>
const FloatOp *findFloatOp(std::string_view name) {
  static const FloatOp ops[] = {
      {"add", 2, onFloats<F>([](F a, F b) { return a + b; })},
      {"sub", 2, onFloats<F>([](F a, F b) { return a - b; })},
      {"mul", 2, onFloats<F>([](F a, F b) { return a * b; })},
      {"div", 2, onFloats<F>([](F a, F b) { return a / b; })},
      {"fma", 3, onFloats<F>([](F a, F b, F c) { return std::fma(a, b, c); })},
      {"rcp", 1, onFloats<F>([](F a) { return 1 / a; })},
      {"sqrt", 1, onFloats<F>([](F a) { return std::sqrt(a); })},
      {"rsqrt", 1, onFloats<F>([](F a) { return 1 / std::sqrt(a); })},
      {"ex2", 1, onFloats<F>([](F a) { return std::exp2(a); })},
      {"lg2", 1, onFloats<F>([](F a) { return std::log2(a); })},
      {"sin", 1, onFloats<F>([](F a) { return std::sin(a); })},
      {"cos", 1, onFloats<F>([](F a) { return std::cos(a); })},
      {"tanh", 1, onFloats<F>([](F a) { return std::tanh(a); })},
  };
  const FloatOp *found = std::ranges::find(ops, name, &FloatOp::name);
  return found == std::end(ops) ? nullptr : found;
}

/// For 16-bit operands, whose product is exact. An inexact sum is made odd, so
/// that rounding it again gives what one rounding would.
double fmaRoundedToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c, share = sum - product;
  double error = (product - (sum - share)) + (c - share);
  if (!std::isfinite(sum) || error == 0 || toBits(sum) & 1)
    return sum;
  return std::nextafter(sum, error * INFINITY);
}

enum ExtremeVariant : uint8_t { IsMaximum = 1, KeepsNan = 2 };

template <typename F>
U extreme(Modes modes, F a, F b) {
  if (std::isnan(a) || std::isnan(b))
    return toBits(modes.variant & KeepsNan ? a + b : std::isnan(a) ? b : a);
  bool less = a == b ? std::signbit(a) : a < b;
  return toBits(less == bool(modes.variant & IsMaximum) ? b : a);
}

template <typename F>
Register emitComparison(Emitter &emitter, Opcode &opcode,
                        const Sources &sources) {
  // Bit 0 accepts less, bit 1 equal, bit 2 greater, and bit 3 unordered.
  auto accepted = static_cast<uint8_t>(
      1 + opcode.takeOne({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan",
                          "ltu", "equ", "leu", "gtu", "neu", "geu"}));
  return emitter.apply({.variant = accepted}, sources, [](Modes m, U a, U b) {
    F x = fromBits<F>(a), y = fromBits<F>(b);
    U outcome = x < y ? 0 : x == y ? 1 : x > y ? 2 : 3;
    return U{m.variant} >> outcome;
  });
}

template <typename F>
Register emitInPrecision(Emitter &emitter, Opcode &opcode, Type type,
                         const Sources &sources) {
  std::string_view name = opcode.name();
  if (name == "setp" && sources.size() == 2)
    return emitComparison<F>(emitter, opcode, sources);
  if ((name == "min" || name == "max") && sources.size() == 2) {
    auto variant = static_cast<uint8_t>((name == "max" ? IsMaximum : 0) |
                                        (opcode.take("NaN") ? KeepsNan : 0));
    return emitter.apply({.variant = variant}, sources, [](Modes m, U a, U b) {
      return extreme(m, fromBits<F>(a), fromBits<F>(b));
    });
  }
  const FloatOp *op = findFloatOp<F>(name);
  if (!op || op->operandCount != sources.size())
    opcode.reject();
  opcode.takeAny({"approx", "full"});
  Modes modes{type, opcode.takeRounding().value_or(Rounding::Nearest)};
  if (name == "fma" && type.bits == 16)
    return emitter.compute(onFloats<double>([](double a, double b, double c) {
                             return fmaRoundedToOdd(a, b, c);
                           }),
                           modes, sources);
  return emitter.compute(op->function, modes, sources);
}

std::optional<Register> emitSignOp(Emitter &emitter, std::string_view name,
                                   Type type, const Sources &sources) {
  if (name == "neg" && sources.size() == 1)
    return emitter.apply({type}, sources,
                         [](Modes m, U a) { return a ^ m.type.topBit(); });
  if (name == "abs" && sources.size() == 1)
    return emitter.apply({type}, sources,
                         [](Modes m, U a) { return a & ~m.type.topBit(); });
  if (name == "copysign" && sources.size() == 2)
    return emitter.apply({type}, sources, [](Modes m, U sign, U magnitude) {
      return (sign & m.type.topBit()) | (magnitude & ~m.type.topBit());
    });
  return std::nullopt;
}

} // namespace

Register emitFloat(Emitter &emitter, Opcode &opcode, Type type,
                   const Sources &sources) {
  Sources inputs = sources;
  bool flushes = opcode.take("ftz");
  if (flushes)
    for (Register &input : inputs)
      input = emitFlush(emitter, type, input);
  if (auto result = emitSignOp(emitter, opcode.name(), type, inputs))
    return *result;

  if (type.bits == 16)
    for (Register &input : inputs)
      input = emitToDouble(emitter, type, input);
  Register result =
      type.bits == 32 ? emitInPrecision<float>(emitter, opcode, type, inputs)
                      : emitInPrecision<double>(emitter, opcode, type, inputs);
  if (opcode.name() == "setp")
    return result;
  if (type.bits == 16)
    result = emitFromDouble(emitter, {type}, result);
  if (flushes)
    result = emitFlush(emitter, type, result);
  return emitClamps(emitter, opcode, type, result);
}

} // namespace shardfit::standin
