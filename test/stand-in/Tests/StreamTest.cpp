//===- StreamTest.cpp - Delays, events and copies -------------------------===//

#include "Fixture.h"

using namespace shardfit::standin;

namespace {

class Streams : public testing::Test {
protected:
  void order(CUstream earlier, CUstream later) {
    EXPECT_CUDA(cuEventRecord(event, earlier));
    EXPECT_CUDA(cuStreamWaitEvent(later, event, 0));
  }

  void expectRace(const std::string &report) {
    EXPECT_CUDA(cuStreamQuery(first));
    expectReport(report, [&] {
      EXPECT_EQ(cuStreamQuery(second), CUDA_ERROR_LAUNCH_FAILED);
    });
  }

  void SetUp() override {
    EXPECT_CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  }

  Device device;
  CUstream first = device.stream, second = device.addStream();
  CUdeviceptr arena = device.allocate(1024);
  CUevent event = nullptr;
  /// Each thread writes the even one of two bytes.
  CUfunction writeStrided =
      loadKernel(makePtx("mad.lo.u64 %d1, %i, 2, %a; st.global.b8 [%d1], 9;"));
};

TEST_F(Streams, WorkWaitsUntilTheHostAsks) {
  void *pinned = nullptr;
  EXPECT_CUDA(cuMemHostAlloc(&pinned, 1, CU_MEMHOSTALLOC_DEVICEMAP));
  char &flag = *static_cast<char *>(pinned) = 0;
  EXPECT_CUDA(launch(writeStrided, first, {Device::addressOf(pinned)}));
  EXPECT_CUDA(cuStreamQuery(second));
  EXPECT_EQ(flag, 0);
  order(first, second);
  EXPECT_CUDA(cuStreamQuery(second));
  EXPECT_EQ(flag, 9);
}

TEST_F(Streams, CatchesAMissingWaitEvenIfTheOrderWasLucky) {
  EXPECT_CUDA(launch(writeStrided, first, {arena}, 32));
  EXPECT_CUDA(cuMemcpyAsync(arena + 512, arena + 62, 8, second));
  expectRace("missing event wait: it reads 1 bytes");
}

TEST_F(Streams, CatchesAWriteOverAnUnfinishedRead) {
  EXPECT_CUDA(cuMemcpyAsync(arena + 512, arena, 8, first));
  EXPECT_CUDA(launch(writeStrided, second, {arena}));
  expectRace("that a copy (device 0, stream 0) reads");
}

TEST_F(Streams, AWaitBindsToTheRecordBeforeIt) {
  order(first, second);
  EXPECT_CUDA(cuMemsetD8Async(arena, 1, 8, first));
  EXPECT_CUDA(cuEventRecord(event, first));
  EXPECT_CUDA(cuMemsetD8Async(arena, 2, 8, second));
  expectRace("missing event wait");
}

TEST_F(Streams, EventsAndTheHostOrderTransitively) {
  CUstream third = device.addStream();
  EXPECT_CUDA(cuMemsetD8Async(arena, 1, 1, second));
  order(second, third);
  order(third, first);
  EXPECT_EQ(device.download<char>(arena, 1)[0], 1);
  EXPECT_CUDA(cuMemsetD8Async(arena, 2, 1, second));
  EXPECT_CUDA(cuStreamQuery(second));
}

TEST_F(Streams, InterleavedBytesDoNotRace) {
  EXPECT_CUDA(launch(writeStrided, first, {arena}, 100));
  EXPECT_CUDA(launch(writeStrided, second, {arena + 1}, 100));
  order(second, first);
  EXPECT_EQ(device.download<char>(arena, 200), std::vector<char>(200, 9));
}

TEST_F(Streams, CopiesRows) {
  CUDA_MEMCPY2D copy{.srcXInBytes = 1,
                     .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = device.upload<char>({1, 2, 3, 4, 5, 6}),
                     .srcPitch = 3,
                     .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                     .dstDevice = arena,
                     .dstPitch = 2,
                     .WidthInBytes = 2,
                     .Height = 2};
  EXPECT_CUDA(cuMemcpy2DAsync(&copy, first));
  EXPECT_EQ(device.download<char>(arena, 4), (std::vector<char>{2, 3, 5, 6}));
}

TEST_F(Streams, RefusesBadCopies) {
  expectReport("overlap", [&] {
    EXPECT_EQ(cuMemcpyAsync(arena, arena + 4, 8, first),
              CUDA_ERROR_INVALID_VALUE);
  });
  expectReport("legacy default stream", [&] {
    EXPECT_EQ(cuMemcpyAsync(arena, arena + 8, 8, nullptr),
              CUDA_ERROR_NOT_SUPPORTED);
  });
  expectReport("out of bounds", [&] {
    EXPECT_EQ(cuMemcpyAsync(arena + 1020, arena, 8, first),
              CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

TEST_F(Streams, CatchesMemoryFreedTooEarly) {
  EXPECT_CUDA(cuMemsetD8Async(arena, 1, 8, first));
  EXPECT_CUDA(cuMemFree(arena));
  expectReport("no live allocation", [&] {
    EXPECT_EQ(cuStreamQuery(first), CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

} // namespace
