//===- GraphTest.cpp - Capture, host functions and timing -----------------===//

#include "Fixture.h"

using namespace shardfit::standin;

namespace {

class Graphs : public testing::Test {
protected:
  void SetUp() override {
    EXPECT_CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  }

  void order(CUstream earlier, CUstream later) {
    EXPECT_CUDA(cuEventRecord(event, earlier));
    EXPECT_CUDA(cuStreamWaitEvent(later, event, 0));
  }
  void begin() {
    EXPECT_CUDA(
        cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  }
  CUresult end() { return cuStreamEndCapture(first, &graph); }
  CUgraphExec instantiate() {
    CUgraphExec executable = nullptr;
    EXPECT_CUDA(end());
    EXPECT_CUDA(cuGraphInstantiate(&executable, graph, 0));
    return executable;
  }
  /// The call must fail, and spoil the capture.
  void expectRefusal(CUresult code, const std::function<CUresult()> &call) {
    begin();
    EXPECT_EQ(call(), code);
    EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(graph, nullptr);
  }

  Device device;
  CUstream first = device.stream, second = device.addStream();
  CUdeviceptr arena = device.upload<uint8_t>({1, 2});
  CUevent event = nullptr;
  CUgraph graph = nullptr;
};

TEST_F(Graphs, RunOnlyWhenLaunched) {
  int calls = 0;
  begin();
  EXPECT_CUDA(cuMemsetD8Async(arena, 7, 1, first));
  order(first, second);
  EXPECT_CUDA(cuMemcpyAsync(arena + 1, arena, 1, second));
  EXPECT_CUDA(cuLaunchHostFunc(
      second, [](void *count) { ++*static_cast<int *>(count); }, &calls));
  order(second, first);
  CUgraphExec executable = instantiate();
  EXPECT_EQ(device.download<uint8_t>(arena, 2), (std::vector<uint8_t>{1, 2}));
  EXPECT_CUDA(cuGraphLaunch(executable, first));
  EXPECT_CUDA(cuGraphLaunch(executable, first));
  EXPECT_EQ(device.download<uint8_t>(arena, 2), (std::vector<uint8_t>{7, 7}));
  EXPECT_EQ(calls, 2);
}

TEST_F(Graphs, CatchAMissingEdge) {
  begin();
  order(first, second);
  EXPECT_CUDA(cuMemsetD8Async(arena, 7, 1, first));
  EXPECT_CUDA(cuMemsetD8Async(arena, 8, 1, second));
  order(second, first);
  EXPECT_CUDA(cuGraphLaunch(instantiate(), first));
  expectReport("missing event wait", [&] {
    EXPECT_EQ(cuStreamQuery(first), CUDA_ERROR_LAUNCH_FAILED);
  });
}

TEST_F(Graphs, RefuseWhatACaptureForbids) {
  CUdeviceptr more = 0;
  char pageable = 0;
  constexpr CUresult unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  expectRefusal(unsupported, [&] { return cuStreamQuery(first); });
  expectRefusal(unsupported, [&] { return cuMemAlloc(&more, 8); });
  expectRefusal(unsupported, [&] {
    return cuMemcpyAsync(arena, Device::addressOf(&pageable), 1, first);
  });
  EXPECT_CUDA(cuEventRecord(event, second));
  expectRefusal(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                [&] { return cuStreamWaitEvent(first, event, 0); });
}

TEST_F(Graphs, EndWhereTheyBeganWithAllForksJoined) {
  begin();
  std::jthread([&] {
    EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  }).join();
  order(first, second);
  EXPECT_CUDA(cuMemsetD8Async(arena, 7, 1, second));
  EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  EXPECT_EQ(cuStreamWaitEvent(second, event, 0), CUDA_ERROR_CAPTURED_EVENT);
  begin();
  order(first, second);
  EXPECT_EQ(cuStreamEndCapture(second, &graph),
            CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  EXPECT_EQ(end(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(Graphs, HostFunctionsMustNotCallCuda) {
  EXPECT_CUDA(cuLaunchHostFunc(
      first,
      [](void *stream) {
        EXPECT_EQ(cuStreamQuery(static_cast<CUstream>(stream)),
                  CUDA_ERROR_NOT_PERMITTED);
      },
      second));
  expectReport("must not call CUDA",
               [&] { EXPECT_CUDA(cuStreamQuery(first)); });
}

TEST_F(Graphs, TimesNeedCompletedTimingEvents) {
  CUevent timed = nullptr;
  float milliseconds = -1;
  EXPECT_CUDA(cuEventCreate(&timed, CU_EVENT_DEFAULT));
  EXPECT_CUDA(cuEventRecord(timed, first));
  EXPECT_CUDA(cuEventRecord(event, first));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, timed, timed),
            CUDA_ERROR_NOT_READY);
  EXPECT_CUDA(cuStreamQuery(first));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, timed, event),
            CUDA_ERROR_INVALID_HANDLE);
  EXPECT_CUDA(cuEventElapsedTime(&milliseconds, timed, timed));
  EXPECT_EQ(milliseconds, 0);
}

} // namespace
