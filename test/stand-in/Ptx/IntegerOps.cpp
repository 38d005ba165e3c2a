//===- IntegerOps.cpp - Integer, bit and predicate instructions -----------===//

#include "Machine/Memory.h"
#include "Ptx/Emitter.h"

namespace shardfit::standin {

namespace {

using U = uint64_t;

bool isLess(Type type, U a, U b) {
  U flip = type.kind == Type::Signed ? type.topBit() : 0;
  return ((a & type.mask()) ^ flip) < ((b & type.mask()) ^ flip);
}

U minimum(Modes m, U a, U b) { return isLess(m.type, a, b) ? a : b; }
U maximum(Modes m, U a, U b) { return isLess(m.type, a, b) ? b : a; }

U lowBits(U count) { return count >= 64 ? ~U{0} : (U{1} << count) - 1; }

U shiftRight(Type type, U value, U count) {
  value = type.extend(value);
  if (type.kind == Type::Signed)
    return static_cast<int64_t>(value) >> std::min<U>(count, 63);
  return count >= 64 ? 0 : value >> count;
}

U multiplyHigh(Type type, U a, U b) {
  if (type.bits < 64)
    return type.extend(a) * type.extend(b) >> type.bits;
  U high = static_cast<U>(static_cast<unsigned __int128>(a) * b >> 64);
  if (type.kind == Type::Signed)
    high -= (a >> 63 ? b : 0) + (b >> 63 ? a : 0);
  return high;
}

/// Dividing by zero does not trap on a GPU; its result is unspecified.
U divide(Type type, U a, U b) {
  a = type.extend(a);
  b = type.extend(b);
  if (b == 0)
    return garbageWord;
  if (type.kind != Type::Signed)
    return a / b;
  return b == ~U{0} ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
}

U extractField(Type type, U value, U position, U length) {
  if (length == 0)
    return 0;
  U field = shiftRight(type, value, position) & lowBits(length);
  bool negative =
      type.kind == Type::Signed && length < 64 && field >> (length - 1);
  return negative ? field | ~lowBits(length) : field;
}

U insertField(U field, U base, U position, U length) {
  if (position >= 64)
    return base;
  U mask = lowBits(length) << position;
  return (base & ~mask) | (field << position & mask);
}

U permuteBytes(U low, U high, U selectors) {
  U bytes = (low & 0xffffffff) | high << 32, result = 0;
  for (unsigned index = 0; index < 4; ++index, selectors >>= 4) {
    U byte = bytes >> (selectors & 7) * 8 & 0xff;
    if (selectors & 8)
      byte = byte & 0x80 ? 0xff : 0;
    result |= byte << index * 8;
  }
  return result;
}

U reverseBits(Type type, U value) {
  U result = 0;
  for (unsigned bit = 0; bit < type.bits; ++bit)
    result = result << 1 | (value >> bit & 1);
  return result;
}

struct SimpleOp {
  std::string_view name;
  size_t operandCount;
  LaneFunction function;
};

const SimpleOp *findSimpleOp(std::string_view name) {
  static const SimpleOp ops[] = {
      {"add", 2, lanewise([](U a, U b) { return a + b; })},
      {"sub", 2, lanewise([](U a, U b) { return a - b; })},
      {"neg", 1, lanewise([](U a) { return -a; })},
      {"and", 2, lanewise([](U a, U b) { return a & b; })},
      {"or", 2, lanewise([](U a, U b) { return a | b; })},
      {"xor", 2, lanewise([](U a, U b) { return a ^ b; })},
      {"not", 1, lanewise([](U a) { return ~a; })},
      {"abs", 1,
       lanewise([](Modes m, U a) { return a & m.type.topBit() ? -a : a; })},
      {"min", 2, lanewise([](Modes m, U a, U b) { return minimum(m, a, b); })},
      {"max", 2, lanewise([](Modes m, U a, U b) { return maximum(m, a, b); })},
      {"div", 2,
       lanewise([](Modes m, U a, U b) { return divide(m.type, a, b); })},
      {"rem", 2, lanewise([](Modes m, U a, U b) {
         return a - divide(m.type, a, b) * b;
       })},
      {"shl", 2, lanewise([](U a, U b) {
         return uint32_t(b) >= 64 ? 0 : a << (b & 63);
       })},
      {"shr", 2, lanewise([](Modes m, U a, U b) {
         return shiftRight(m.type, a, uint32_t(b));
       })},
      {"popc", 1,
       lanewise([](Modes m, U a) { return std::popcount(a & m.type.mask()); })},
      {"clz", 1, lanewise([](Modes m, U a) {
         return m.type.bits - std::bit_width(a & m.type.mask());
       })},
      {"brev", 1,
       lanewise([](Modes m, U a) { return reverseBits(m.type, a); })},
      {"bfe", 3, lanewise([](Modes m, U a, U b, U c) {
         return extractField(m.type, a, b & 0xff, c & 0xff);
       })},
      {"bfi", 4, lanewise([](U a, U b, U c, U d) {
         return insertField(a, b, c & 0xff, d & 0xff);
       })},
      {"prmt", 3,
       lanewise([](U a, U b, U c) { return permuteBytes(a, b, c); })},
  };
  const SimpleOp *found = std::ranges::find(ops, name, &SimpleOp::name);
  return found == std::end(ops) ? nullptr : found;
}

Register emitProduct(Emitter &emitter, Opcode &opcode, Type type, Register a,
                     Register b) {
  if (opcode.take("hi"))
    return emitter.apply({type}, {a, b}, [](Modes m, U x, U y) {
      return multiplyHigh(m.type, x, y);
    });
  opcode.takeOne({"lo", "wide"});
  return emitter.apply({type}, {a, b}, [](Modes m, U x, U y) {
    return m.type.extend(x) * m.type.extend(y);
  });
}

/// A sum or a difference that may read and write the carry flag.
Register emitCarryChain(Emitter &emitter, Opcode &opcode, Type type, Register a,
                        Register b) {
  Modes modes{.type = type, .variant = opcode.name().starts_with("sub")};
  Sources sources{a, b,
                  opcode.name().ends_with('c') ? CarryRegister : ZeroRegister};
  bool setsCarry = opcode.take("cc");
  Register result =
      emitter.apply(modes, sources, [](Modes m, U x, U y, U carry) {
        return m.variant ? x - y - (carry & 1) : x + y + (carry & 1);
      });
  if (setsCarry)
    emitter.assign(
        CarryRegister,
        emitter.apply(modes, sources, [](Modes m, U x, U y, U carry) {
          U room = (m.variant ? x : ~x) & m.type.mask();
          y &= m.type.mask();
          return y > room || (y == room && (carry & 1));
        }));
  return result;
}

Register emitComparison(Emitter &emitter, Opcode &opcode, Type type,
                        const Sources &sources) {
  // Bit 0 accepts less, bit 1 equal, and bit 2 greater.
  auto accepted = static_cast<uint8_t>(
      1 + opcode.takeOne({"lt", "eq", "le", "gt", "ne", "ge"}));
  return emitter.apply(
      {.type = type, .variant = accepted}, sources, [](Modes m, U a, U b) {
        U outcome = isLess(m.type, a, b) ? 0 : isLess(m.type, b, a) ? 2 : 1;
        return U{m.variant} >> outcome;
      });
}

Register emitFunnelShift(Emitter &emitter, Opcode &opcode,
                         const Sources &sources) {
  Register count =
      emitter.apply({.variant = opcode.takeOne({"wrap", "clamp"})},
                    {sources[2]}, [](Modes m, U c) {
                      return m.variant ? std::min(uint32_t(c), 32U) : c & 31;
                    });
  return emitter.apply({.variant = opcode.takeOne({"r", "l"})},
                       {emitter.pack(sources[0], sources[1], 32), count},
                       [](Modes m, U both, U c) {
                         return both >> ((m.variant ? 32 - c : c) & 63);
                       });
}

template <typename Float>
LaneFunction floatSum() {
  return lanewise(
      [](U a, U b) { return toBits(fromBits<Float>(a) + fromBits<Float>(b)); });
}

} // namespace

Register emitInteger(Emitter &emitter, Opcode &opcode, Type type,
                     const Sources &sources) {
  auto is = [&](std::string_view name, size_t operandCount) {
    return opcode.name() == name && sources.size() == operandCount;
  };
  if (is("mul", 2))
    return emitProduct(emitter, opcode, type, sources[0], sources[1]);
  if (is("mad", 3) || is("madc", 3))
    return emitCarryChain(
        emitter, opcode, type,
        emitProduct(emitter, opcode, type, sources[0], sources[1]), sources[2]);
  bool setsCarry = (is("add", 2) || is("sub", 2)) && Opcode(opcode).take("cc");
  if (setsCarry || is("addc", 2) || is("subc", 2))
    return emitCarryChain(emitter, opcode, type, sources[0], sources[1]);
  if (is("setp", 2))
    return emitComparison(emitter, opcode, type, sources);
  if (is("shf", 3))
    return emitFunnelShift(emitter, opcode, sources);
  const SimpleOp *op = findSimpleOp(opcode.name());
  if (!op || op->operandCount != sources.size())
    opcode.reject();
  return emitter.compute(op->function, {type}, sources);
}

LaneFunction decodeAtomicUpdate(Opcode &opcode, Type type) {
  if (type.packed)
    opcode.reject();
  if (type.isFloat()) {
    opcode.takeOne({"add"});
    if (type.bits > 16)
      return type.bits == 32 ? floatSum<float>() : floatSum<double>();
    opcode.takeOne({"noftz"});
    return lanewise([](Modes m, U a, U b) {
      FloatFormat format =
          m.type.kind == Type::BFloat ? bfloatFormat : halfFormat;
      return narrow(widen(a, format) + widen(b, format), format);
    });
  }
  if (opcode.take("exch"))
    return lanewise([](U, U b) { return b; });
  if (opcode.take("cas"))
    return lanewise(
        [](Modes m, U a, U b, U c) { return (a ^ b) & m.type.mask() ? a : c; });
  for (std::string_view name : {"add", "and", "or", "xor", "min", "max"})
    if (opcode.take(name))
      return findSimpleOp(name)->function;
  opcode.reject();
}

} // namespace shardfit::standin
