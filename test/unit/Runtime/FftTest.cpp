//===- FftTest.cpp - Fourier transforms on each back end ------------------===//

#include "BackendTest.h"

#include "shardfit/Runtime/Core/SharedLibrary.h"

#include <complex>
#include <numbers>
#include <random>

using namespace shardfit;
using namespace shardfit::runtime;
using namespace shardfit::runtime::test;
using enum ElementType;
using testing::HasSubstr;
using Point = std::complex<long double>;

static HostTensor randomPoints(ElementType type, int64_t count) {
  std::mt19937 generator(count);
  std::uniform_real_distribution<double> distribution(-1, 1);
  std::vector<double> parts(2 * count);
  for (double &part : parts)
    part = distribution(generator);
  HostTensor tensor = tensorOf(type == C64 ? F32 : F64, {2 * count}, parts);
  tensor.elementType = type;
  tensor.shape = {count};
  return tensor;
}

static Point pointAt(const HostTensor &tensor, int64_t index) {
  auto part = [&](int64_t at) -> long double {
    return tensor.elementType == C64
               ? loadScalar<float>(tensor.data.data(), at)
               : loadScalar<double>(tensor.data.data(), at);
  };
  return {part(2 * index), part(2 * index + 1)};
}

/// The relative L2 error against the definition. Of a long transform, only some
/// outputs are compared.
static long double errorOf(const FftInfo &info, const HostTensor &source,
                           const HostTensor &target) {
  int64_t length = info.length;
  long double turn =
      (info.isInverse ? 2 : -2) * std::numbers::pi_v<long double>;
  std::vector<Point> roots(length);
  for (int64_t k = 0; k < length; ++k)
    roots[k] = std::polar(1.0L, turn * k / length);
  long double error = 0, size = 0;
  for (int64_t first = 0; first < elementCount(source.shape); first += length)
    for (int64_t k = 0; k < length; k += length / 64 | 1) {
      Point sum;
      for (int64_t j = 0; j < length; ++j)
        sum += pointAt(source, first + j) * roots[j * k % length];
      error += std::norm(pointAt(target, first + k) - sum);
      size += std::norm(sum);
    }
  return std::sqrt(error / size);
}

namespace {
class FftTest : public BackendTest {
protected:
  /// A program with one argument and two results, and a call from the argument
  /// to the first result. The workspace is off its alignment.
  ShardfitFft prepare(const FftInfo &info, int64_t devices = 1) {
    int64_t workspaceBytes = fftWorkspaceBytes(info, GetParam());
    manifest = {.target = GetParam(),
                .deviceCount = devices,
                .deviceArenaBytes = workspaceBytes + 8,
                .ffts = {info}};
    inputs.clear();
    int64_t count = devices * info.batch * info.length;
    ShardfitBuffer source =
        addArgument(randomPoints(info.type, count), byDevice(1));
    ShardfitBuffer target = addResult(info.type, {count}, byDevice(1));
    secondResult = addResult(info.type, {count}, byDevice(1));
    return {computeStream, 0, source, target, {ShardfitDeviceArena, 8},
            workspaceBytes};
  }

  /// Transforms out of place, and then a copy of the source in place.
  void expectCorrect(const FftInfo &info, int64_t devices = 1) {
    ShardfitFft call = prepare(info, devices), inPlace = call;
    inPlace.source = inPlace.target = secondResult;
    ShardfitCopy copy{computeStream,
                      info.batch * info.length * byteWidth(info.type),
                      call.source, secondResult};
    RunResult result = run([&](const Step &step) {
      step.call(&ShardfitCalls::fft, call);
      step.call(&ShardfitCalls::copy, copy, 0, 0);
      step.call(&ShardfitCalls::fft, inPlace);
    });
    for (const HostTensor &output : result.outputs)
      EXPECT_LT(errorOf(info, inputs[0], output),
                info.type == C64 ? 5e-7 : 1.5e-15)
          << info.batch << " x " << info.length << " of " << toString(info.type)
          << (info.isInverse ? ", inverse" : "");
  }

  void expectCorrectEveryWay(int64_t batch,
                             std::initializer_list<int64_t> lengths) {
    for (int64_t length : lengths)
      for (ElementType type : {C64, C128})
        for (bool isInverse : {false, true})
          expectCorrect({batch, length, isInverse, type});
  }

  std::string failureOfCall(const ShardfitFft &call) {
    return failureOf(
        [&](const Step &step) { step.call(&ShardfitCalls::fft, call); });
  }

  ShardfitBuffer secondResult{};
};
INSTANTIATE_TEST_SUITE_P(Backends, FftTest,
                         testing::Values(Target::Cpu, Target::Cuda),
                         targetName);
} // namespace

// A batch of 11 is some whole vectors of transforms, and some left over.
TEST_P(FftTest, TransformsPowersOfTwo) {
  expectCorrectEveryWay(11, {1, 2, 4, 8, 16, 128, 512});
}

TEST_P(FftTest, TransformsPrimeLengths) {
  expectCorrectEveryWay(11, {3, 5, 7, 11, 13, 17, 23, 37, 127, 257});
}

TEST_P(FftTest, TransformsMixedLengths) {
  expectCorrectEveryWay(11, {6, 9, 12, 34, 100, 143, 210, 323});
}

TEST_P(FftTest, TransformsLongSequences) {
  expectCorrect({1, 1 << 15, false, C64});
  expectCorrect({1, 30030, true, C128});
  expectCorrect({4, 97 * 101, false, C128});
  expectCorrect({1, 4099, true, C64});
}

TEST_P(FftTest, CutsLargeBatchesOnSeveralDevices) {
  expectCorrect({2501, 16, false, C64}, 2);
  expectCorrect({999, 19, true, C128}, 2);
}

TEST_P(FftTest, RefusesBadDescriptors) {
  const ShardfitFft good = prepare({2, 8});
  ShardfitFft call = good;
  call.fft = 1;
  EXPECT_THAT(failureOfCall(call), HasSubstr("there is no FFT 1"));
  call = good;
  call.target.offset = 8;
  EXPECT_THAT(failureOfCall(call), HasSubstr("outside slot"));
  call = good;
  call.workspace = call.target;
  call.workspaceBytes = 8;
  EXPECT_THAT(failureOfCall(call), HasSubstr("of an FFT overlap"));

  manifest.ffts[0].batch = 1;
  call = good;
  call.target = {call.source.slot, 8};
  EXPECT_THAT(failureOfCall(call), HasSubstr("of an FFT overlap"));
  call = good;
  call.target.offset = 4;
  EXPECT_THAT(failureOfCall(call), HasSubstr("aligned to 8 bytes"));
}

TEST_P(FftTest, SaysWhenCufftWantsMoreWorkspace) {
  if (GetParam() != Target::Cuda ||
      !SharedLibrary::exists("libshardfit-stand-in.so"))
    GTEST_SKIP() << "needs the CUDA stand-in";
  ShardfitFft call = prepare({4, 64});
  setenv("SHARDFIT_STAND_IN_FFT_EXTRA_BYTES", "4096", 1);
  EXPECT_THAT(failureOfCall(call),
              HasSubstr("cuFFT asks for 6144 bytes of work area for 4 FFTs of "
                        "64 points of complex<f32>, but only 3072"));
  unsetenv("SHARDFIT_STAND_IN_FFT_EXTRA_BYTES");
  call.workspaceBytes = 2048;
  EXPECT_THAT(failureOfCall(call), HasSubstr("the workspace has 2048"));
}

TEST(FftWorkspaceTest, IsSmallForSmallFactors) {
  EXPECT_EQ(fftWorkspaceBytes({10, 211}, Target::Cpu), 0);
  EXPECT_EQ(fftWorkspaceBytes({10, 1}, Target::Cuda), 0);
  EXPECT_EQ(fftWorkspaceBytes({10, 210}, Target::Cuda), 2100 * 8 + 1024);
  EXPECT_EQ(fftWorkspaceBytes({10, 211, false, C128}, Target::Cuda),
            8 * 2110 * 16 + 1024);
}
