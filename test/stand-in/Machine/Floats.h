//===- Floats.h - Floating-point formats as bits ----------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_MACHINE_FLOATS_H
#define SHARDFIT_STANDIN_MACHINE_FLOATS_H

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace shardfit::standin {

enum class Rounding : uint8_t { Nearest, TowardZero, Down, Up };

/// An IEEE-style format that is narrower than `double`.
struct FloatFormat {
  int exponentBits, fractionBits;

  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  constexpr uint64_t sign() const {
    return uint64_t{1} << (exponentBits + fractionBits);
  }
  constexpr uint64_t infinity() const {
    return sign() - (uint64_t{1} << fractionBits);
  }
};

inline constexpr FloatFormat halfFormat{5, 10}, bfloatFormat{8, 7};

template <typename Float>
Float fromBits(uint64_t bits) {
  if constexpr (sizeof(Float) == 4)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  else
    return std::bit_cast<double>(bits);
}

/// A GPU's single-precision arithmetic gives one NaN only.
inline uint64_t toBits(float value) {
  return std::isnan(value) ? 0x7fffffffU : std::bit_cast<uint32_t>(value);
}
inline uint64_t toBits(double value) { return std::bit_cast<uint64_t>(value); }

inline double widen(uint64_t bits, FloatFormat format) {
  uint64_t magnitude = bits & (format.sign() - 1);
  uint64_t aligned = magnitude << (52 - format.fractionBits);
  // Multiplying moves the bias, and normalises a subnormal value.
  double scale = fromBits<double>(uint64_t(2046 - format.bias()) << 52);
  double value = magnitude >= format.infinity()
                     ? fromBits<double>(aligned | uint64_t{0x7ff} << 52)
                     : fromBits<double>(aligned) * scale;
  return bits & format.sign() ? -value : value;
}

inline uint64_t narrow(double value, FloatFormat format,
                       Rounding rounding = Rounding::Nearest) {
  if (std::isnan(value))
    return format.sign() - 1;
  bool negative = std::signbit(value);
  uint64_t sign = negative ? format.sign() : 0;
  if (value == 0 || std::isinf(value))
    return sign | (value == 0 ? 0 : format.infinity());

  constexpr uint64_t leadingOne = uint64_t{1} << 52;
  uint64_t bits = toBits(std::fabs(value));
  int exponent = static_cast<int>(bits >> 52) - 1023 + format.bias();
  uint64_t significand = (bits & (leadingOne - 1)) | leadingOne;
  int dropped =
      std::min(52 - format.fractionBits + std::max(1 - exponent, 0), 63);
  uint64_t kept = significand >> dropped,
           rest = significand - (kept << dropped);
  uint64_t tie = uint64_t{1} << (dropped - 1);

  bool nearest = rounding == Rounding::Nearest;
  bool away = rounding == (negative ? Rounding::Down : Rounding::Up);
  kept += nearest ? rest + (kept & 1) > tie : away && rest != 0;
  kept += uint64_t(std::max(exponent - 1, 0)) << format.fractionBits;
  return sign | std::min(kept, format.infinity() - (nearest || away ? 0 : 1));
}

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_MACHINE_FLOATS_H
