//===- LibdeviceTest.cpp - LLVM's own PTX against the host's math ---------===//

#include "Fixture.h"
#include "MathFunctions.h"

#include <cmath>
#include <fstream>
#include <iterator>

using namespace shardfit::standin;

namespace {

using Reference = long double (*)(long double, long double);

long double rsqrtl(long double x) { return 1 / sqrtl(x); }

template <typename Float>
std::vector<Float> samples() {
  using Limits = std::numeric_limits<Float>;
  std::vector<Float> values{0,
                            0.5,
                            1,
                            2,
                            2.5,
                            3,
                            Limits::denorm_min(),
                            Limits::min(),
                            Limits::max(),
                            Limits::infinity(),
                            Limits::quiet_NaN()};
  // Large arguments take the slow path of the trigonometric functions.
  for (int power = -12; power < 40; ++power)
    values.push_back(
        static_cast<Float>(std::pow(power < 14 ? 1.7 : 7.3, power)));
  for (size_t index = values.size(); index-- > 0;)
    values.push_back(-values[index]);
  return values;
}

template <typename Float>
void check(const Device &device, CUmodule module, const std::string &name,
           Reference reference) {
  std::vector<Float> xs, ys, values = samples<Float>();
  for (Float y : values)
    for (Float x : values) {
      xs.push_back(x);
      ys.push_back(y);
    }
  CUfunction kernel = nullptr;
  EXPECT_CUDA(cuModuleGetFunction(&kernel, module, ("test_" + name).c_str()));
  EXPECT_CUDA(cuFuncLoad(kernel));
  CUdeviceptr buffer = device.upload(xs);
  EXPECT_CUDA(launch(kernel, device.stream,
                     {buffer, device.upload(ys), xs.size()}, 100));
  std::vector<Float> results = device.download<Float>(buffer, xs.size());

  using Limits = std::numeric_limits<Float>;
  for (size_t index = 0; index < xs.size(); ++index) {
    auto expected = static_cast<Float>(reference(xs[index], ys[index]));
    Float actual = results[index];
    Float tolerance =
        8 * (Limits::epsilon() * std::abs(expected) + Limits::denorm_min());
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                : std::isinf(expected)
                    ? actual == expected
                    : std::abs(actual - expected) <= tolerance)
        << name << "(" << xs[index] << ", " << ys[index] << ") is " << actual
        << ", not " << expected;
  }
}

TEST(Libdevice, AgreesWithTheHost) {
  std::ifstream file(SHARDFIT_MATH_PTX);
  std::string ptx(std::istreambuf_iterator<char>(file), {});
  Device device;
  CUmodule module = nullptr;
  ASSERT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 0, nullptr, nullptr),
            CUDA_SUCCESS);
  auto checkBoth = [&](const std::string &name, Reference reference) {
    check<float>(device, module, name + "f", reference);
    check<double>(device, module, name, reference);
  };
#define UNARY(name)                                                            \
  checkBoth(#name, [](long double x, long double) { return name##l(x); });
#define BINARY(name) checkBoth(#name, name##l);
  SHARDFIT_UNARY_MATH(UNARY)
  SHARDFIT_BINARY_MATH(BINARY)
}

} // namespace
