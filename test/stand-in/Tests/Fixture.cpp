//===- Fixture.cpp - A device to test on ----------------------------------===//

#include "Fixture.h"

#include <algorithm>

namespace shardfit::standin {

Device::Device(int ordinal) : ordinal(ordinal) {
  EXPECT_CUDA(cuInit(0));
  EXPECT_CUDA(cuDevicePrimaryCtxRetain(&context, ordinal));
  stream = addStream();
}

Device::~Device() { EXPECT_CUDA(cuDevicePrimaryCtxRelease(ordinal)); }

CUstream Device::addStream() const {
  makeCurrent();
  CUstream added = nullptr;
  EXPECT_CUDA(cuStreamCreateWithPriority(&added, CU_STREAM_NON_BLOCKING, 0));
  return added;
}

CUdeviceptr Device::allocate(size_t bytes) const {
  makeCurrent();
  CUdeviceptr buffer = 0;
  EXPECT_CUDA(cuMemAlloc(&buffer, bytes));
  return buffer;
}

CUresult Device::finish(CUstream stream) {
  CUresult status = cuStreamQuery(stream);
  for (; status == CUDA_ERROR_NOT_READY; status = cuStreamQuery(stream))
    std::this_thread::yield();
  return status;
}

std::string makePtx(const std::string &body, const std::string &declarations) {
  return ".version 7.8\n.target sm_90\n.address_size 64\n" + declarations + R"(
.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c) {
  .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>;
  .reg .b64 %d<8>, %a, %b, %c, %i;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %c, [c];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2; cvt.u64.u32 %i, %r0;
)" + body +
         "\n  ret;\n}\n";
}

CUfunction loadKernel(const std::string &ptx, const std::string &name) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  EXPECT_CUDA(cuModuleLoadDataEx(&module, ptx.c_str(), 0, nullptr, nullptr));
  EXPECT_CUDA(cuModuleGetFunction(&kernel, module, name.c_str()));
  EXPECT_CUDA(cuFuncLoad(kernel));
  return kernel;
}

CUresult launch(CUfunction kernel, CUstream stream,
                std::vector<uint64_t> parameters, unsigned blockSize,
                unsigned gridSize) {
  parameters.resize(3);
  void *pointers[] = {&parameters[0], &parameters[1], &parameters[2]};
  return cuLaunchKernel(kernel, gridSize, 1, 1, blockSize, 1, 1, 0, stream,
                        pointers, nullptr);
}

void expectReport(const std::string &text, const std::function<void()> &body) {
  testing::internal::CaptureStderr();
  body();
  std::string report = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(report.starts_with("stand-in: ")) << report;
  EXPECT_EQ(std::ranges::count(report, '\n'), 1) << report;
  EXPECT_NE(report.find(text), std::string::npos) << report;
}

} // namespace shardfit::standin
