//===- FftPasses.h - The butterflies of an FFT ------------------*- C++ -*-===//
//
// Stockham's algorithm: each pass reads one buffer and writes the other, and
// the last leaves the result in order. The inner loop runs over neighbours that
// share a twiddle factor, so it is a loop over vectors. Interleaving several
// transforms only makes it longer.
//
// Everything here is inlined, to take on the caller's instruction set.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_FFTPASSES_H
#define SHARDFIT_LIB_RUNTIME_CPU_FFTPASSES_H

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#define SHARDFIT_INLINE [[gnu::always_inline]] inline
#define SHARDFIT_UNROLL _Pragma("GCC unroll 16")

namespace shardfit::runtime::fft {

template <typename T, int Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

constexpr int vectorBytes = 32;
template <typename T>
using Vector = typename VectorOf<T, vectorBytes>::Type;
template <typename T>
using HalfVector = typename VectorOf<T, vectorBytes / 2>::Type;
template <typename T>
constexpr int64_t laneCount = vectorBytes / sizeof(T);

/// Of scalars or of vectors.
template <typename Part>
struct Complex {
  SHARDFIT_INLINE Complex operator+(const Complex &other) const {
    return {re + other.re, im + other.im};
  }
  SHARDFIT_INLINE Complex operator-(const Complex &other) const {
    return {re - other.re, im - other.im};
  }
  template <typename T>
  SHARDFIT_INLINE Complex operator*(const Complex<T> &other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  SHARDFIT_INLINE Complex timesI() const { return {-im, re}; }
  template <typename T>
  SHARDFIT_INLINE void addScaled(const Complex &other, T factor) {
    re += other.re * factor;
    im += other.im * factor;
  }

  Part re, im;
};

/// Complex numbers, with the real parts apart from the imaginary ones.
template <typename T>
struct Planes {
  template <typename Part>
  SHARDFIT_INLINE Complex<Part> load(int64_t index) const {
    Complex<Part> value;
    std::memcpy(&value.re, re + index, sizeof(Part));
    std::memcpy(&value.im, im + index, sizeof(Part));
    return value;
  }
  template <typename Part>
  SHARDFIT_INLINE void store(int64_t index, const Complex<Part> &value) const {
    std::memcpy(re + index, &value.re, sizeof(Part));
    std::memcpy(im + index, &value.im, sizeof(Part));
  }
  /// A forward transform of the swapped parts is an inverse transform.
  Planes swapped() const { return {im, re}; }

  T *re, *im;
};

/// In the order in which they are taken out of a length.
constexpr std::array<int64_t, 7> radices = {4, 2, 3, 5, 7, 11, 13};

/// Splits transforms of `radix * span` points into `radix` of `span` points.
template <typename T>
struct Pass {
  int64_t radix, span;
  /// The powers of exp(-2 pi i / radix).
  std::vector<Complex<T>> roots;
  /// For each point of the span, those of the outputs but the first.
  std::vector<Complex<T>> twiddles;
};

template <int Radix, typename Part, typename T>
SHARDFIT_INLINE void butterfly(const Complex<Part> (&in)[Radix],
                               Complex<Part> (&out)[Radix],
                               const Complex<T> *roots) {
  if constexpr (Radix == 2) {
    out[0] = in[0] + in[1];
    out[1] = in[0] - in[1];
  } else if constexpr (Radix == 4) {
    Complex<Part> evenSum = in[0] + in[2], evenGap = in[0] - in[2];
    Complex<Part> oddSum = in[1] + in[3], oddGap = (in[1] - in[3]).timesI();
    out[0] = evenSum + oddSum;
    out[1] = evenGap - oddGap;
    out[2] = evenSum - oddSum;
    out[3] = evenGap + oddGap;
  } else {
    // Points j and Radix - j meet conjugate roots, and so do such outputs.
    out[0] = in[0];
    SHARDFIT_UNROLL
    for (int k = 1; k <= Radix / 2; ++k) {
      Complex<Part> cosines = in[0], sines{};
      SHARDFIT_UNROLL
      for (int j = 1; j <= Radix / 2; ++j) {
        cosines.addScaled(in[j] + in[Radix - j], roots[j * k % Radix].re);
        sines.addScaled(in[j] - in[Radix - j], roots[j * k % Radix].im);
      }
      out[0] = out[0] + (in[k] + in[Radix - k]);
      out[k] = cosines + sines.timesI();
      out[Radix - k] = cosines - sines.timesI();
    }
  }
}

/// Does the butterflies at one point of the span for as many of the `stride`
/// neighbours, from `next` on, as fill whole `Part`s. Returns the first left.
template <int Radix, typename Part, typename T>
SHARDFIT_INLINE int64_t runButterflies(const Pass<T> &pass, Planes<T> from,
                                       Planes<T> to, int64_t stride,
                                       int64_t point, int64_t next) {
  constexpr int64_t width = laneCount<T> * sizeof(Part) / vectorBytes;
  const Complex<T> *roots = pass.roots.data();
  const Complex<T> *twiddles = pass.twiddles.data() + point * (Radix - 1);
  int64_t span = pass.span;
  for (; next + width <= stride; next += width) {
    Complex<Part> in[Radix], out[Radix];
    SHARDFIT_UNROLL
    for (int j = 0; j < Radix; ++j)
      in[j] = from.template load<Part>((j * span + point) * stride + next);
    butterfly<Radix>(in, out, roots);
    if (point > 0) {
      SHARDFIT_UNROLL
      for (int k = 1; k < Radix; ++k)
        out[k] = out[k] * twiddles[k - 1];
    }
    SHARDFIT_UNROLL
    for (int k = 0; k < Radix; ++k)
      to.store((point * Radix + k) * stride + next, out[k]);
  }
  return next;
}

template <int Radix, typename T>
SHARDFIT_INLINE void runPassOfRadix(const Pass<T> &pass, Planes<T> from,
                                    Planes<T> to, int64_t stride) {
  if (stride % laneCount<T> == 0) {
    for (int64_t point = 0; point < pass.span; ++point)
      runButterflies<Radix, Vector<T>>(pass, from, to, stride, point, 0);
    return;
  }
  for (int64_t point = 0; point < pass.span; ++point) {
    int64_t next =
        runButterflies<Radix, HalfVector<T>>(pass, from, to, stride, point, 0);
    runButterflies<Radix, T>(pass, from, to, stride, point, next);
  }
}

/// Works on `stride` interleaved transforms.
template <size_t RadixIndex = 0, typename T>
SHARDFIT_INLINE void runPass(const Pass<T> &pass, Planes<T> from, Planes<T> to,
                             int64_t stride) {
  if (pass.radix == radices[RadixIndex])
    runPassOfRadix<radices[RadixIndex]>(pass, from, to, stride);
  else if constexpr (RadixIndex + 1 < radices.size())
    runPass<RadixIndex + 1>(pass, from, to, stride);
}

} // namespace shardfit::runtime::fft

#endif // SHARDFIT_LIB_RUNTIME_CPU_FFTPASSES_H
