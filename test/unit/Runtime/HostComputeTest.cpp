//===- HostComputeTest.cpp - Work on the host stream ----------------------===//

#include "BackendTest.h"

using namespace shardfit;
using namespace shardfit::runtime::test;
using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
SHARDFIT_TEST_ON_EACH_BACKEND(HostComputeTest);
constexpr ShardfitBuffer hostArena{ShardfitHostArena, 0};
constexpr MemoryKind pinned = MemoryKind::PinnedHost;
} // namespace

TEST_P(HostComputeTest, TakesTurnsWithTheDevice) {
  constexpr int64_t count = 70'001, bytes = 4 * count;
  manifest.deviceCount = 2;
  manifest.hostArenaBytes = 2 * bytes;
  ShardfitBuffer value = addArgument(countingTensor({2 * count}), byDevice(1));
  addResult(I32, {2 * count}, byDevice(1));
  manifest.results[0].reusesArgument = 0;
  addKernel(count);
  manifest.kernels.push_back(manifest.kernels[0]);
  manifest.kernels[1].onHost = true;
  ShardfitBuffer moved{ShardfitHostArena, bytes};
  options.repeat = 2;
  for (bool readsBack : {true, false}) {
    manifest.readsBack = readsBack;
    RunResult result = run([&](const Step &step) {
      for (int round = 0; round < 3; ++round) {
        step.add(value, value, 1);
        step.order(computeStream, downloadStream);
        step.call(&ShardfitCalls::download,
                  ShardfitCopy{downloadStream, bytes, value, hostArena}, 0, 0);
        step.order(downloadStream, hostStream);
        step.add(hostArena, hostArena, 100, hostStream, 1);
        step.call(&ShardfitCalls::copy,
                  ShardfitCopy{hostStream, bytes, hostArena, moved}, 0, 0);
        step.order(hostStream, uploadStream);
        step.call(&ShardfitCalls::upload,
                  ShardfitCopy{uploadStream, bytes, moved, value}, 0, 0);
        step.order(uploadStream, computeStream);
      }
    });
    EXPECT_TRUE(result.outputs[0] == countingTensor({2 * count}, 303));
    EXPECT_EQ(result.figures.usedGraph,
              !readsBack && GetParam() == Target::Cuda);
  }
}

TEST_P(HostComputeTest, MultipliesAndTransforms) {
  manifest.matmuls = {{.m = 2, .n = 2, .k = 2, .onHost = true}};
  manifest.ffts = {{.length = 2, .onHost = true}};
  EXPECT_EQ(fftWorkspaceBytes(manifest.ffts[0], GetParam()), 0);
  manifest.hostArenaBytes = 16;
  ShardfitBuffer matrix =
      addArgument(tensorOf(F32, {4}, {1, 2, 3, 4}), byDevice(1), pinned);
  ShardfitBuffer output = addResult(F32, {4}, byDevice(1), pinned);
  RunResult result = run([&](const Step &step) {
    step.call(&ShardfitCalls::matmul,
              ShardfitMatmul{hostStream, 0, matrix, matrix, hostArena});
    step.call(&ShardfitCalls::fft,
              ShardfitFft{hostStream, 0, hostArena, output});
  });
  // The square is 7, 10, 15, 22, which are two complex points.
  EXPECT_THAT(valuesOf(result.outputs[0]), ElementsAre(22, 32, -8, -12));
}

TEST_P(HostComputeTest, ReadsConstantsButNoDeviceMemory) {
  constants = std::string("\0\0\0\0\2\0\0\0", 8);
  ShardfitBuffer onDevice = addArgument(countingTensor({1}), byDevice(1));
  ShardfitBuffer output = addResult(I32, {1}, byDevice(1), pinned);
  addKernel(1);
  EXPECT_THAT(failureOf([&](const Step &step) {
                step.add(output, output, 1, hostStream);
              }),
              HasSubstr("the host stream cannot run"));
  manifest.kernels[0].onHost = true;
  EXPECT_THAT(failureOf([&](const Step &step) {
                step.add(onDevice, output, 1, hostStream);
              }),
              HasSubstr("has a buffer in device memory"));
  RunResult result = run([&](const Step &step) {
    step.add({ShardfitConstants, 4}, output, 1, hostStream);
  });
  EXPECT_THAT(valuesOf(result.outputs[0]), ElementsAre(3));
}
