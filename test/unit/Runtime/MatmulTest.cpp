//===- MatmulTest.cpp - Matrix products on each back end ------------------===//

#include "BackendTest.h"

using namespace shardfit;
using namespace shardfit::runtime::test;
using enum ElementType;

/// Small integers, whose products and sums are exact in f32.
static HostTensor operand(ElementType type, int64_t count, int64_t salt) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = (i * i / 3 + i * salt) % 7 - 3;
  return tensorOf(type, {count}, values);
}

static HostTensor multiplyByHand(const MatmulInfo &info,
                                 const std::vector<double> &lhs,
                                 const std::vector<double> &rhs) {
  int64_t m = info.m, n = info.n, k = info.k;
  std::vector<double> sums(info.batch * m * n);
  for (int64_t b = 0; b < info.batch; ++b)
    for (int64_t i = 0; i < m; ++i)
      for (int64_t j = 0; j < n; ++j)
        for (int64_t l = 0; l < k; ++l)
          sums[(b * m + i) * n + j] +=
              lhs[b * m * k + (info.transposeLhs ? l * m + i : i * k + l)] *
              rhs[b * k * n + (info.transposeRhs ? j * k + l : l * n + j)];
  return tensorOf(info.resultType, {std::ssize(sums)}, sums);
}

namespace {
class MatmulTest : public BackendTest {
protected:
  /// Tries every transposition. `skew` moves the operands off their alignment.
  void expectCorrect(MatmulInfo info, int64_t skew = 0,
                     int64_t workspaceBytes = 0) {
    manifest = {.target = GetParam(), .deviceArenaBytes = workspaceBytes + 8};
    inputs.clear();
    std::array<ShardfitBuffer, 2> buffers;
    std::array<std::vector<double>, 2> values;
    for (size_t side : {0, 1}) {
      int64_t count = info.batch * info.k * (side == 0 ? info.m : info.n);
      buffers[side] = addArgument(
          operand(info.operandType, skew + count, 2 + side), byDevice(1));
      buffers[side].offset = skew * byteWidth(info.operandType);
      values[side] = valuesOf(inputs.back());
      values[side].erase(values[side].begin(), values[side].begin() + skew);
    }
    std::vector<ShardfitMatmul> calls;
    for (int64_t way = 0; way < 4; ++way) {
      info.transposeLhs = way / 2 == 1;
      info.transposeRhs = way % 2 == 1;
      manifest.matmuls.push_back(info);
      calls.push_back({computeStream,
                       way,
                       buffers[0],
                       buffers[1],
                       addResult(info.resultType,
                                 {info.batch * info.m * info.n}, byDevice(1)),
                       {ShardfitDeviceArena, 8},
                       workspaceBytes});
    }
    RunResult result = run([&](const Step &step) {
      for (const ShardfitMatmul &call : calls)
        step.call(&ShardfitCalls::matmul, call);
    });
    for (size_t way = 0; way < calls.size(); ++way)
      EXPECT_TRUE(
          valuesOf(result.outputs[way]) ==
          valuesOf(multiplyByHand(manifest.matmuls[way], values[0], values[1])))
          << toString(info.operandType) << " " << info.batch << "x" << info.m
          << "x" << info.n << "x" << info.k << ", transposition " << way;
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, MatmulTest,
                         testing::Values(Target::Cpu, Target::Cuda),
                         targetName);
} // namespace

TEST_P(MatmulTest, MultipliesEveryType) {
  for (auto [operands, result] : {std::pair{F32, F32},
                                  {F64, F64},
                                  {F16, F16},
                                  {F16, F32},
                                  {BF16, BF16},
                                  {BF16, F32}})
    expectCorrect({.batch = 3,
                   .m = 5,
                   .n = 7,
                   .k = 9,
                   .operandType = operands,
                   .resultType = result});
}

TEST_P(MatmulTest, MultipliesVectors) {
  expectCorrect({.m = 1, .n = 37, .k = 19});
  expectCorrect({.m = 37, .n = 1, .k = 19});
  expectCorrect({.m = 19, .n = 37, .k = 1});
  expectCorrect({.batch = 4, .m = 1, .n = 1, .k = 33});
}

TEST_P(MatmulTest, TakesUnalignedOperandsAndWorkspaces) {
  expectCorrect({.m = 64, .n = 64, .k = 64, .allowTf32 = true}, 1, 4096);
  expectCorrect({.m = 64, .n = 64, .k = 64}, 0, 16);
}

TEST_P(MatmulTest, CutsLargeProductsIntoTiles) {
  options.threads = 4;
  expectCorrect({.m = 205, .n = 211, .k = 199});
  expectCorrect({.batch = 2,
                 .m = 17,
                 .n = 2001,
                 .k = 130,
                 .operandType = F64,
                 .resultType = F64});
  expectCorrect({.batch = 150, .m = 30, .n = 31, .k = 32});
}

TEST_P(MatmulTest, AccumulatesHalvesInF32AcrossBlocks) {
  options.threads = 1;
  expectCorrect(
      {.m = 400, .n = 9, .k = 800, .operandType = BF16, .resultType = BF16});
  expectCorrect(
      {.m = 9, .n = 400, .k = 800, .operandType = F16, .resultType = F32});
}
