//===- ScalarsTest.cpp - 16-bit floats and comparisons --------------------===//

#include "BackendTest.h"

#include <cmath>

using namespace shardfit;
using namespace shardfit::runtime;
using namespace shardfit::runtime::test;
using enum ElementType;
using testing::HasSubstr;

template <typename Half>
static float valueOf(uint32_t bits) {
  return static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(bits)));
}

template <typename Half>
static void expectRoundsToNearestEven(uint32_t infinity) {
  for (uint32_t bits = 0; bits + 1 < infinity; ++bits) {
    float low = valueOf<Half>(bits), high = valueOf<Half>(bits + 1);
    float middle = low + (high - low) / 2;
    ASSERT_EQ(Half(low).bits, bits);
    ASSERT_EQ(Half(-low).bits, bits | 0x8000);
    ASSERT_EQ(Half(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_EQ(Half(std::numeric_limits<float>::max()).bits, infinity);
  EXPECT_EQ(valueOf<Half>(infinity), INFINITY);
  EXPECT_TRUE(
      std::isnan(static_cast<float>(Half(std::bit_cast<float>(0x7f800001)))));
}

TEST(ScalarsTest, Float16RoundsToNearestEven) {
  EXPECT_EQ(valueOf<Float16>(0x0001), 0x1p-24F);
  EXPECT_EQ(valueOf<Float16>(0xbc00), -1);
  EXPECT_EQ(valueOf<Float16>(0x7bff), 65504);
  EXPECT_EQ(Float16(65520).bits, 0x7c00);
  expectRoundsToNearestEven<Float16>(0x7c00);
}

TEST(ScalarsTest, BFloat16RoundsToNearestEven) {
  EXPECT_EQ(valueOf<BFloat16>(0xbf80), -1);
  expectRoundsToNearestEven<BFloat16>(0x7f80);
}

static std::string mismatch(ElementType type, const std::vector<double> &actual,
                            const std::vector<double> &expected,
                            std::optional<double> tolerance = {}) {
  Result<double> error =
      compareTensors({tensorOf(type, {1, 2}, actual)},
                     {tensorOf(type, {1, 2}, expected)}, tolerance);
  return error ? "" : error.error().message;
}

TEST(CompareTest, IntegersMustBeEqual) {
  EXPECT_EQ(mismatch(I8, {1, 2}, {1, 2}), "");
  EXPECT_EQ(mismatch(I8, {1, 3}, {1, 2}, 10),
            "result 0 has 3 at [0, 1], where 2 is expected");
}

TEST(CompareTest, FloatsAgreeInNorm) {
  EXPECT_EQ(mismatch(F32, {1000, 0.01}, {1000, 0}), "");
  EXPECT_EQ(
      mismatch(F32, {3, 5}, {3, 4}),
      "result 0 has a relative error of 0.2, above the tolerance of 0.0001");
  EXPECT_EQ(mismatch(F32, {3, 5}, {3, 4}, 0.21), "");
  EXPECT_EQ(mismatch(BF16, {1, 1.01}, {1, 1}), "");
  EXPECT_EQ(mismatch(F32, {0, 0}, {0, 0}), "");
  EXPECT_NE(mismatch(F32, {0, 1e-30}, {0, 0}), "");
  EXPECT_NE(mismatch(F64, {1e-200, 0}, {2e-200, 0}), "");
  EXPECT_NE(mismatch(F64, {1e200, 0}, {2e200, 0}), "");
}

TEST(CompareTest, NonFiniteValuesMustMatch) {
  EXPECT_EQ(mismatch(F32, {NAN, INFINITY}, {NAN, INFINITY}), "");
  EXPECT_THAT(mismatch(F32, {NAN, 1}, {1, 1}), HasSubstr("nan at [0, 0]"));
  EXPECT_NE(mismatch(F32, {1, 1}, {1, NAN}), "");
  EXPECT_NE(mismatch(F16, {-INFINITY, 1}, {INFINITY, 1}), "");
}

TEST(CompareTest, CountsAndTypesMustMatch) {
  EXPECT_FALSE(compareTensors({countingTensor({2})}, {}));
  Result<double> error =
      compareTensors({countingTensor({2, 3})}, {countingTensor({3, 2})});
  ASSERT_FALSE(error);
  EXPECT_THAT(error.error().message, HasSubstr("is a tensor<2x3xi32>"));
}
