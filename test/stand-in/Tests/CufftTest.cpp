//===- CufftTest.cpp - Fourier transforms ---------------------------------===//

#include "Fixture.h"

#include "shardfit/Runtime/Cuda/CufftApi.h"

using namespace shardfit::standin;

namespace {

#define EXPECT_FFT(call) EXPECT_EQ(call, CUFFT_SUCCESS)

/// One transform of two points.
class Cufft : public testing::Test {
protected:
  void SetUp() override {
    EXPECT_FFT(cufftCreate(&plan));
    EXPECT_FFT(cufftSetAutoAllocation(plan, 0));
    EXPECT_FFT(make());
    EXPECT_FFT(cufftSetStream(plan, device.stream));
    workIn(device.allocate(workBytes));
  }

  cufftResult make() {
    long long length = 2;
    return cufftMakePlanMany64(plan, 1, &length, nullptr, 1, 2, nullptr, 1, 2,
                               CUFFT_C2C, 1, &workBytes);
  }

  void workIn(CUdeviceptr area) const {
    EXPECT_FFT(cufftSetWorkArea(plan, reinterpret_cast<void *>(area)));
  }

  cufftResult transform(CUdeviceptr from, CUdeviceptr to) const {
    return cufftExecC2C(plan, reinterpret_cast<cuComplex *>(from),
                        reinterpret_cast<cuComplex *>(to), CUFFT_FORWARD);
  }

  void expectRefusal(const char *report, CUdeviceptr from, CUdeviceptr to) {
    expectReport(report,
                 [&] { EXPECT_NE(transform(from, to), CUFFT_SUCCESS); });
  }

  Device device;
  CUdeviceptr source = device.upload<float>({1, 2, 4, 8});
  CUdeviceptr target = device.allocate(64);
  cufftHandle plan = 0;
  size_t workBytes = 0;
};

TEST_F(Cufft, TransformsWithoutNormalising) {
  EXPECT_FFT(transform(source, target));
  EXPECT_FFT(transform(source, source));
  for (CUdeviceptr result : {source, target}) {
    std::vector<float> parts = device.download<float>(result, 4);
    EXPECT_EQ(parts, (std::vector<float>{5, 10, -3, -6}));
  }
}

TEST_F(Cufft, RefusesMisuse) {
  expectRefusal("aligned to 8 bytes", source, target + 4);
  expectRefusal("the source overlaps the target", target, target + 8);
  workIn(target);
  expectRefusal("overlaps the work area", source, target);
  workIn(0);
  expectRefusal("no work area", source, target);
  EXPECT_FFT(cufftCreate(&plan));
  expectRefusal("has not been made", source, target);
  expectReport("its own work area", [&] { EXPECT_NE(make(), CUFFT_SUCCESS); });
}

TEST_F(Cufft, ChecksTheBoundsOfTheWorkArea) {
  workIn(device.allocate(workBytes - 1));
  expectRefusal("out of bounds", source, target);
}

TEST_F(Cufft, FindsARaceOnTheWorkArea) {
  CUstream other = device.addStream();
  EXPECT_FFT(transform(source, target));
  EXPECT_FFT(cufftSetStream(plan, other));
  EXPECT_FFT(transform(source, target + 32));
  EXPECT_CUDA(Device::finish(device.stream));
  expectReport("missing event wait",
               [&] { EXPECT_NE(Device::finish(other), CUDA_SUCCESS); });
}

} // namespace
