//===- Conversions.cpp - The cvt instruction ------------------------------===//

#include "Ptx/Emitter.h"

namespace shardfit::standin {

namespace {

using U = uint64_t;

FloatFormat formatOf(Type type) {
  return type.kind == Type::BFloat ? bfloatFormat : halfFormat;
}

/// The bits of +infinity, which are also the mask of the exponent.
U infinityOf(Type type) {
  if (type.bits == 16)
    return formatOf(type).infinity();
  return type.bits == 32 ? toBits(HUGE_VALF) : toBits(HUGE_VAL);
}

U largestOf(Type type) { return type.mask() >> (type.kind == Type::Signed); }

U saturateFloat(Type type, double value) {
  U largest = largestOf(type);
  if (value >= static_cast<double>(largest))
    return largest;
  if (type.kind != Type::Signed)
    return value <= 0 ? 0 : static_cast<U>(value);
  auto lowest = static_cast<int64_t>(~largest);
  return value <= static_cast<double>(lowest) ? lowest
                                              : static_cast<int64_t>(value);
}

U saturateInteger(Type type, U value, bool isNegative) {
  if (!isNegative)
    return std::min(value, largestOf(type));
  return type.kind == Type::Signed ? std::max(value, ~largestOf(type)) : 0;
}

Register emitExtend(Emitter &emitter, Type type, Register value) {
  return emitter.apply({type}, {value},
                       [](Modes m, U a) { return m.type.extend(a); });
}

Register emitIntegerToInteger(Emitter &emitter, Opcode &opcode, Type to,
                              Type from, Register value) {
  if (!opcode.take("sat")) {
    // An unsigned result drops the bits that a signed source would fill.
    if (to.bits > from.bits)
      value = emitExtend(emitter, from, value);
    bool isDone =
        to.bits > from.bits && (to.bits == 64 || to.kind == from.kind);
    return isDone ? value : emitExtend(emitter, to, value);
  }
  return emitter.apply({.type = to, .variant = from.kind == Type::Signed},
                       {emitExtend(emitter, from, value)}, [](Modes m, U a) {
                         return saturateInteger(m.type, a,
                                                m.variant && a >> 63);
                       });
}

template <typename Float>
U integerToFloat(Type type, U value) {
  value = type.extend(value);
  if (type.kind == Type::Signed || value >> 63 == 0)
    return toBits(static_cast<Float>(static_cast<int64_t>(value)));
  // Halving keeps the lost bit, so that it still rounds once in any mode.
  return toBits(
      2 * static_cast<Float>(static_cast<int64_t>(value >> 1 | (value & 1))));
}

Register emitIntegerToFloat(Emitter &emitter, Modes to, Type from,
                            Register value) {
  Modes modes{from, to.rounding};
  if (to.type.bits == 32)
    return emitter.apply(modes, {value}, [](Modes m, U a) {
      return integerToFloat<float>(m.type, a);
    });
  if (to.type.bits == 64)
    return emitter.apply(modes, {value}, [](Modes m, U a) {
      return integerToFloat<double>(m.type, a);
    });
  // Bits that a double would round away are folded into one that it keeps.
  Register exact = emitter.apply({from}, {value}, [](Modes m, U a) {
    a = m.type.extend(a);
    bool isLong = (m.type.kind == Type::Signed && a >> 63 ? -a : a) >> 53;
    if (isLong && (a & 0x7ff))
      a = (a & ~U{0x7ff}) | 0x800;
    return integerToFloat<double>(m.type, a);
  });
  return emitFromDouble(emitter, to, exact);
}

Register emitRoundToIntegral(Emitter &emitter, uint8_t mode, Register value) {
  static const LaneFunction functions[] = {
      lanewise([](U a) { return toBits(std::nearbyint(fromBits<double>(a))); }),
      lanewise([](U a) { return toBits(std::trunc(fromBits<double>(a))); }),
      lanewise([](U a) { return toBits(std::floor(fromBits<double>(a))); }),
      lanewise([](U a) { return toBits(std::ceil(fromBits<double>(a))); })};
  return emitter.compute(functions[mode], {}, {value});
}

} // namespace

Register emitToDouble(Emitter &emitter, Type type, Register value) {
  if (type.bits == 64)
    return value;
  if (type.bits == 32)
    return emitter.apply(
        {}, {value}, [](U a) { return toBits(double{fromBits<float>(a)}); });
  return emitter.apply({type}, {value}, [](Modes m, U a) {
    return toBits(widen(a, formatOf(m.type)));
  });
}

Register emitFromDouble(Emitter &emitter, Modes modes, Register value) {
  if (modes.type.bits == 64)
    return value;
  if (modes.type.bits == 32)
    return emitter.apply(modes, {value}, [](U a) {
      return toBits(static_cast<float>(fromBits<double>(a)));
    });
  return emitter.apply(modes, {value}, [](Modes m, U a) {
    return narrow(fromBits<double>(a), formatOf(m.type), m.rounding);
  });
}

Register emitFlush(Emitter &emitter, Type type, Register value) {
  return emitter.apply({type}, {value, emitter.constant(infinityOf(type))},
                       [](Modes m, U a, U exponent) {
                         return a & exponent ? a : a & m.type.topBit();
                       });
}

Register emitClamps(Emitter &emitter, Opcode &opcode, Type type,
                    Register value) {
  std::optional<uint8_t> isRelu = opcode.takeAny({"sat", "relu"});
  if (!isRelu)
    return value;
  value = emitter.apply({.variant = *isRelu},
                        {emitToDouble(emitter, type, value)}, [](Modes m, U a) {
                          double x = fromBits<double>(a);
                          if (m.variant)
                            return x <= 0 ? 0 : a;
                          return toBits(x > 0 ? std::min(x, 1.0) : 0.0);
                        });
  return emitFromDouble(emitter, {type}, value);
}

Register emitConversion(Emitter &emitter, Opcode &opcode, Type to, Type from,
                        Register source) {
  if (!from.isFloat() && !to.isFloat())
    return emitIntegerToInteger(emitter, opcode, to, from, source);

  // Only single precision is flushed.
  bool flushes = opcode.take("ftz");
  Modes modes{to, opcode.takeRounding().value_or(Rounding::Nearest)};
  Register value = source;
  if (from.isFloat()) {
    if (flushes && from.bits == 32)
      value = emitFlush(emitter, from, value);
    value = emitToDouble(emitter, from, value);
    if (auto mode = opcode.takeAny({"rni", "rzi", "rmi", "rpi"}))
      value = emitRoundToIntegral(emitter, *mode, value);
    else if (!to.isFloat())
      opcode.reject();
    if (!to.isFloat()) {
      opcode.take("sat");
      return emitter.apply({.type = to, .variant = from.bits == 64}, {value},
                           [](Modes m, U a) {
                             double x = fromBits<double>(a);
                             // NaN gives 0, or the top bit if either type has
                             // 64 bits.
                             if (std::isnan(x))
                               return m.variant || m.type.bits == 64
                                          ? m.type.extend(m.type.topBit())
                                          : 0;
                             return saturateFloat(m.type, x);
                           });
    }
    value = emitFromDouble(emitter, modes, value);
  } else {
    value = emitIntegerToFloat(emitter, modes, from, value);
  }
  if (flushes && to.bits == 32)
    value = emitFlush(emitter, to, value);
  return emitClamps(emitter, opcode, to, value);
}

} // namespace shardfit::standin
