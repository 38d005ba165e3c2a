//===- FftPlan.cpp - A batch of FFTs, cut for the cores -------------------===//
//
// A group of transforms is copied to a worker's scratch memory with one in each
// lane of a vector, transformed there and copied out, so in place is no special
// case. A length with a large prime factor becomes a cyclic convolution of a
// convenient length (Bluestein's algorithm).
//
//===----------------------------------------------------------------------===//

#include "FftPlan.h"

#include "FftPasses.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

using namespace shardfit;
using namespace shardfit::runtime;
using namespace shardfit::runtime::fft;

/// The points that a chunk should transform.
static constexpr int64_t grainPoints = int64_t{16} * 1024;
/// A group of longer transforms would not stay in a core's cache.
static constexpr int64_t longestGroupedLength = int64_t{16} * 1024;
static constexpr int64_t cacheLineBytes = 64;

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2,fma")]] static void callWithAvx2(const Body &body) {
  body();
}
#endif

/// Compiles what `body` inlines for AVX2 too, and picks by the processor.
template <typename Body>
static void callWithWideVectors(const Body &body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    callWithAvx2(body);
    return;
  }
#endif
  body();
}

/// exp(-2 pi i * power / order). Quarter turns are taken out exactly.
template <typename T>
static Complex<T> rootOfUnity(int64_t power, int64_t order) {
  int64_t quarters = (4 * power + order / 2) / order;
  double angle = std::numbers::pi / 2 *
                 static_cast<double>(quarters * order - 4 * power) /
                 static_cast<double>(order);
  Complex<T> root{static_cast<T>(std::cos(angle)),
                  static_cast<T>(std::sin(angle))};
  for (; quarters % 4 != 0; ++quarters)
    root = root.timesI();
  return root;
}

static bool splitsIntoRadices(int64_t length) {
  for (int64_t radix : radices)
    while (length % radix == 0)
      length /= radix;
  return length == 1;
}

/// A length of cheap passes in which the convolution does not wrap around.
static int64_t convolutionLength(int64_t length) {
  int64_t best = INT64_MAX;
  for (int64_t odd : {1, 3, 5, 9, 15}) {
    uint64_t rest = divideUp(2 * length - 1, odd);
    best = std::min<int64_t>(best, odd * std::bit_ceil(rest));
  }
  return best;
}

template <typename T>
static std::vector<Pass<T>> planPasses(int64_t length) {
  std::vector<Pass<T>> passes;
  for (int64_t radix : radices) {
    for (; length % radix == 0; length /= radix) {
      Pass<T> pass{radix, length / radix};
      for (int64_t k = 0; k < radix; ++k)
        pass.roots.push_back(rootOfUnity<T>(k, radix));
      pass.twiddles.reserve(pass.span * (radix - 1));
      for (int64_t point = 0; point < pass.span; ++point)
        for (int64_t k = 1; k < radix; ++k)
          pass.twiddles.push_back(rootOfUnity<T>(point * k, length));
      passes.push_back(std::move(pass));
    }
  }
  return passes;
}

/// Each round interleaves the first half of the rows with the second.
template <typename T, size_t... Lane>
SHARDFIT_INLINE static void transpose(Vector<T> *rows,
                                      std::index_sequence<Lane...>) {
  constexpr size_t lanes = sizeof...(Lane), half = lanes / 2;
  constexpr int rounds = std::countr_zero(lanes);
  SHARDFIT_UNROLL
  for (int round = 0; round < rounds; ++round) {
    Vector<T> before[lanes] = {rows[Lane]...};
    SHARDFIT_UNROLL
    for (size_t row = 0; row < half; ++row) {
      rows[2 * row] = __builtin_shufflevector(before[row], before[half + row],
                                              (Lane % 2 * lanes + Lane / 2)...);
      rows[2 * row + 1] =
          __builtin_shufflevector(before[row], before[half + row],
                                  (Lane % 2 * lanes + Lane / 2 + half)...);
    }
  }
}

/// Interleaves `Lanes` transforms that lie one after the other.
template <int64_t Lanes, typename T>
SHARDFIT_INLINE static void copyIn(const T *source, int64_t length,
                                   Planes<T> planes) {
  int64_t point = 0;
  if constexpr (Lanes > 1) {
    for (; point + Lanes / 2 <= length; point += Lanes / 2) {
      Vector<T> rows[Lanes];
      SHARDFIT_UNROLL
      for (int64_t lane = 0; lane < Lanes; ++lane)
        std::memcpy(&rows[lane], source + 2 * (lane * length + point),
                    vectorBytes);
      transpose<T>(rows, std::make_index_sequence<Lanes>());
      SHARDFIT_UNROLL
      for (int64_t i = 0; i < Lanes / 2; ++i)
        planes.store((point + i) * Lanes,
                     Complex<Vector<T>>{rows[2 * i], rows[2 * i + 1]});
    }
  }
  for (; point < length; ++point)
    for (int64_t lane = 0; lane < Lanes; ++lane) {
      planes.re[point * Lanes + lane] = source[2 * (lane * length + point)];
      planes.im[point * Lanes + lane] = source[2 * (lane * length + point) + 1];
    }
}

template <int64_t Lanes, typename T>
SHARDFIT_INLINE static void copyOut(Planes<T> planes, int64_t length,
                                    T *target) {
  int64_t point = 0;
  if constexpr (Lanes > 1) {
    for (; point + Lanes / 2 <= length; point += Lanes / 2) {
      Vector<T> rows[Lanes];
      SHARDFIT_UNROLL
      for (int64_t i = 0; i < Lanes / 2; ++i) {
        auto value = planes.template load<Vector<T>>((point + i) * Lanes);
        rows[2 * i] = value.re;
        rows[2 * i + 1] = value.im;
      }
      transpose<T>(rows, std::make_index_sequence<Lanes>());
      SHARDFIT_UNROLL
      for (int64_t lane = 0; lane < Lanes; ++lane)
        std::memcpy(target + 2 * (lane * length + point), &rows[lane],
                    vectorBytes);
    }
  }
  for (; point < length; ++point)
    for (int64_t lane = 0; lane < Lanes; ++lane) {
      target[2 * (lane * length + point)] = planes.re[point * Lanes + lane];
      target[2 * (lane * length + point) + 1] = planes.im[point * Lanes + lane];
    }
}

/// Multiplies each point of `Lanes` interleaved transforms by its factor.
template <int64_t Lanes, typename T>
SHARDFIT_INLINE static void multiply(Planes<T> planes,
                                     const std::vector<Complex<T>> &factors) {
  using Part = std::conditional_t<Lanes == 1, T, Vector<T>>;
  int64_t index = 0;
  for (Complex<T> factor : factors) {
    planes.store(index, planes.template load<Part>(index) * factor);
    index += Lanes;
  }
}

namespace {
/// The data, and where the next pass puts it.
template <typename T>
struct Scratch {
  /// Room for `points` in each plane, in `storage`, which only grows.
  Scratch(std::vector<T> &storage, int64_t points) {
    constexpr int64_t line = cacheLineBytes / sizeof(T);
    // Planes a power of two apart would compete for cache sets.
    int64_t pitch = (divideUp(points, line) + 5) * line;
    if (std::ssize(storage) < 4 * pitch + line)
      storage = std::vector<T>(4 * pitch + line);
    void *aligned = storage.data();
    size_t bytes = storage.size() * sizeof(T);
    T *start = static_cast<T *>(std::align(cacheLineBytes, 1, aligned, bytes));
    data = {start, start + pitch};
    spare = {start + 2 * pitch, start + 3 * pitch};
  }

  Planes<T> data, spare;
};
} // namespace

/// Transforms `stride` interleaved sequences forward.
template <typename T>
static void runPasses(const std::vector<Pass<T>> &passes, Scratch<T> &scratch,
                      int64_t stride) {
  for (const Pass<T> &pass : passes) {
    callWithWideVectors([&]() __attribute__((always_inline)) {
      runPass(pass, scratch.data, scratch.spare, stride);
    });
    std::swap(scratch.data, scratch.spare);
    stride *= pass.radix;
  }
}

namespace {
template <typename T>
class TypedPlan : public FftPlan {
public:
  explicit TypedPlan(const FftInfo &info)
      : info(info), paddedLength(splitsIntoRadices(info.length)
                                     ? info.length
                                     : convolutionLength(info.length)),
        groupSize(paddedLength <= longestGroupedLength &&
                          info.batch >= laneCount<T>
                      ? laneCount<T>
                      : 1),
        passes(planPasses<T>(paddedLength)) {
    if (paddedLength != info.length)
      planConvolution();
  }

  JobPtr makeJob(const FftCall &call) const override {
    int64_t groups = divideUp(grainPoints, groupSize * paddedLength);
    return makeRangeJob({info.batch, groups * groupSize},
                        [this, call](int64_t begin, int64_t end) {
                          callWithWideVectors(
                              [&]() __attribute__((always_inline)) {
                                transform(call, begin, end);
                              });
                        });
  }

private:
  /// As 2jk = j^2 + k^2 - (k - j)^2, the transform is a product with the chirp,
  /// a convolution with its conjugate, and another product with the chirp.
  void planConvolution() {
    std::vector<T> storage;
    Scratch<T> scratch(storage, paddedLength);
    int64_t order = 2 * info.length;
    for (int64_t k = 0, square = 0; k < info.length; ++k) {
      chirp.push_back(rootOfUnity<T>(square, order));
      square = (square + 2 * k + 1) % order;
      Complex<T> conjugate{chirp.back().re, -chirp.back().im};
      scratch.data.store(k, conjugate);
      scratch.data.store((paddedLength - k) % paddedLength, conjugate);
    }
    runPasses(passes, scratch, 1);
    auto divisor = static_cast<T>(paddedLength);
    for (int64_t k = 0; k < paddedLength; ++k)
      filter.push_back(
          {scratch.data.re[k] / divisor, scratch.data.im[k] / divisor});
  }

  SHARDFIT_INLINE void transform(const FftCall &call, int64_t begin,
                                 int64_t end) const {
    thread_local std::vector<T> storage;
    Scratch<T> scratch(storage, groupSize * paddedLength);
    if (groupSize > 1)
      for (; begin + groupSize <= end; begin += groupSize)
        transformGroup<laneCount<T>>(call, begin, scratch);
    for (; begin < end; ++begin)
      transformGroup<1>(call, begin, scratch);
  }

  template <int64_t Lanes>
  SHARDFIT_INLINE void transformGroup(const FftCall &call, int64_t first,
                                      Scratch<T> scratch) const {
    int64_t offset = 2 * first * info.length;
    copyIn<Lanes>(reinterpret_cast<const T *>(call.source) + offset,
                  info.length,
                  info.isInverse ? scratch.data.swapped() : scratch.data);
    if (chirp.empty())
      runPasses(passes, scratch, Lanes);
    else
      convolve<Lanes>(scratch);
    copyOut<Lanes>(info.isInverse ? scratch.data.swapped() : scratch.data,
                   info.length, reinterpret_cast<T *>(call.target) + offset);
  }

  template <int64_t Lanes>
  SHARDFIT_INLINE void convolve(Scratch<T> &scratch) const {
    multiply<Lanes>(scratch.data, chirp);
    for (T *plane : {scratch.data.re, scratch.data.im})
      std::fill(plane + info.length * Lanes, plane + paddedLength * Lanes, T{});
    runPasses(passes, scratch, Lanes);
    multiply<Lanes>(scratch.data, filter);
    scratch.data = scratch.data.swapped();
    runPasses(passes, scratch, Lanes);
    scratch.data = scratch.data.swapped();
    multiply<Lanes>(scratch.data, chirp);
  }

  FftInfo info;
  int64_t paddedLength, groupSize;
  std::vector<Pass<T>> passes;
  /// For a convolution: exp(-pi i k^2 / length), and the normalised transform
  /// of its conjugate.
  std::vector<Complex<T>> chirp, filter;
};
} // namespace

std::unique_ptr<FftPlan> FftPlan::create(const FftInfo &info) {
  if (info.type == ElementType::C128)
    return std::make_unique<TypedPlan<double>>(info);
  return std::make_unique<TypedPlan<float>>(info);
}
