//===- CudaDevice.cpp - One device of the mesh on a GPU -------------------===//

#include "CudaDevice.h"

#include "shardfit/Support/ByteSize.h"

#include <algorithm>

using namespace shardfit;
using namespace shardfit::runtime;

static CUdeviceptr toDevicePointer(const void *address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

CudaDevice::CudaDevice(const Program &program, int64_t position, int gpu,
                       const std::optional<ncclUniqueId> &ncclId,
                       const Watchdog &watchdog)
    : program(program), watchdog(watchdog) {
  enterContext(gpu);
  createStreamsAndEvents();
  if (!program.manifest.kernels.empty())
    loadKernels();
  if (!program.manifest.matmuls.empty())
    matmuls.emplace(program.manifest.matmuls);
  if (!program.manifest.ffts.empty())
    ffts.emplace(program.manifest.ffts);
  if (ncclId)
    communicators.emplace(program.manifest, position, *ncclId, watchdog);
}

void CudaDevice::enterContext(int gpu) {
  std::string action = concat("open GPU ", gpu);
  CUdevice device = 0;
  CUcontext primary = nullptr;
  driver.check(driver.cuDeviceGet(&device, gpu), action);
  driver.check(driver.cuDevicePrimaryCtxRetain(&primary, device), action);
  context = {primary, [device](CUcontext) {
               Driver::get().cuCtxSetCurrent(nullptr);
               Driver::get().cuDevicePrimaryCtxRelease(device);
             }};
  driver.check(driver.cuCtxSetCurrent(primary), action);
}

void CudaDevice::createStreamsAndEvents() {
  for (int index = 0; index < streamCount; ++index) {
    // Peers wait for a collective's kernel, so it should get the next free SM.
    auto stream = static_cast<Stream>(index);
    int priority = stream == Stream::Node || stream == Stream::Network ? -1 : 0;
    CUstream created = nullptr;
    driver.check(driver.cuStreamCreateWithPriority(
                     &created, CU_STREAM_NON_BLOCKING, priority),
                 "create a stream");
    streams.emplace_back(created, driver.cuStreamDestroy);
  }
  while (std::ssize(events) < program.manifest.eventCount) {
    CUevent created = nullptr;
    driver.check(driver.cuEventCreate(&created, CU_EVENT_DISABLE_TIMING),
                 "create an event");
    events.emplace_back(created, driver.cuEventDestroy);
  }
}

void CudaDevice::loadKernels() {
  std::array<char, 2048> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER,
                        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void *, 2> values = {log.data(),
                                  reinterpret_cast<void *>(log.size() - 1)};
  CUmodule loaded = nullptr;
  CUresult status =
      driver.cuModuleLoadDataEx(&loaded, std::string(program.ptx).c_str(),
                                options.size(), options.data(), values.data());
  driver.check(status, log.front() == '\0'
                           ? "load the kernels"
                           : concat("load the kernels (", log.data(), ")"));
  kernelModule = {loaded, driver.cuModuleUnload};

  // A kernel that loaded on its first launch could wait there for a collective.
  for (const KernelInfo &kernel : program.manifest.kernels) {
    std::string action = "load the kernel " + kernel.symbol;
    driver.check(driver.cuModuleGetFunction(&kernels.emplace_back(), loaded,
                                            kernel.symbol.c_str()),
                 action);
    driver.check(driver.cuFuncLoad(kernels.back()), action);
  }
}

std::byte *CudaDevice::allocate(Memory memory, int64_t bytes) {
  bool isDevice = memory == Memory::Device;
  std::string action =
      concat("allocate ", formatByteSize(bytes),
             isDevice ? " on the GPU" : " of pinned host memory");
  bytes = std::max<int64_t>(bytes, 1);
  if (isDevice) {
    CUdeviceptr address = 0;
    driver.check(driver.cuMemAlloc(&address, bytes), action);
    allocations.emplace_back(
        reinterpret_cast<void *>(address),
        [](void *block) { Driver::get().cuMemFree(toDevicePointer(block)); });
    deviceRanges[address] = bytes;
  } else {
    // With unified addressing, kernels use the host's own pointer.
    void *address = nullptr;
    driver.check(driver.cuMemHostAlloc(&address, bytes,
                                       CU_MEMHOSTALLOC_PORTABLE |
                                           CU_MEMHOSTALLOC_DEVICEMAP),
                 action);
    allocations.emplace_back(address, driver.cuMemFreeHost);
  }
  return static_cast<std::byte *>(allocations.back().get());
}

void CudaDevice::launch(Stream stream, int64_t kernel,
                        std::span<void *const> buffers,
                        std::span<const int64_t> scalars) {
  const KernelInfo &info = program.manifest.kernels[kernel];
  if (info.gridSize == 0)
    return;
  parameters.clear();
  for (void *const &buffer : buffers)
    parameters.push_back(const_cast<void **>(&buffer));
  for (const int64_t &scalar : scalars)
    parameters.push_back(const_cast<int64_t *>(&scalar));
  CUresult status = driver.cuLaunchKernel(
      kernels[kernel], info.gridSize, 1, 1, info.blockSize, 1, 1, 0,
      handleOf(stream), parameters.data(), nullptr);
  if (status != CUDA_SUCCESS)
    driver.check(status, "launch " + info.symbol);
}

void CudaDevice::matmul(Stream stream, const MatmulCall &call) {
  matmuls->run(handleOf(stream), call);
}

void CudaDevice::fft(Stream stream, const FftCall &call) {
  ffts->run(handleOf(stream), call);
}

void CudaDevice::collective(Stream stream, const CollectiveCall &call) {
  communicators->collective(handleOf(stream), call);
}

void CudaDevice::sendAndReceive(Stream stream, std::span<const Message> sends,
                                std::span<const Message> receives) {
  communicators->sendAndReceive(handleOf(stream), sends, receives);
}

bool CudaDevice::isDeviceMemory(const std::byte *address) const {
  auto next = deviceRanges.upper_bound(toDevicePointer(address));
  if (next == deviceRanges.begin())
    return false;
  auto [start, bytes] = *std::prev(next);
  return toDevicePointer(address) < start + bytes;
}

/// A copy from host to host blocks in the driver until the stream reaches it,
/// where no error of a peer could end the wait.
void CudaDevice::prepareCopy(Stream stream, const std::byte *source,
                             const std::byte *target) {
  if (!isDeviceMemory(source) && !isDeviceMemory(target))
    synchronize(stream);
}

void CudaDevice::copy(Stream stream, const std::byte *source, std::byte *target,
                      int64_t bytes) {
  prepareCopy(stream, source, target);
  driver.check(driver.cuMemcpyAsync(toDevicePointer(target),
                                    toDevicePointer(source), bytes,
                                    handleOf(stream)),
               "start a copy");
}

void CudaDevice::copyBox(Stream stream, const std::byte *source,
                         std::byte *target, const BoxCopy &box) {
  // The driver runs the longest loop whose strides it can take, and we the
  // rest.
  BoxCopy outer = box;
  auto rowCount = [](const BoxCopy::Loop &loop) {
    return std::max(loop.sourceStride, loop.targetStride) < INT32_MAX
               ? loop.count
               : 0;
  };
  std::optional<BoxCopy::Loop> rows;
  if (auto longest = std::ranges::max_element(outer.loops, {}, rowCount);
      longest != outer.loops.end() && rowCount(*longest) > 0) {
    rows = *longest;
    outer.loops.erase(longest);
  }
  prepareCopy(stream, source, target);
  for (int64_t run = 0; run < outer.runCount(); ++run) {
    auto [from, to] = outer.locate(run);
    if (!rows) {
      copy(stream, source + from, target + to, box.runBytes);
      continue;
    }
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = toDevicePointer(source + from),
                           .srcPitch = static_cast<size_t>(rows->sourceStride),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = toDevicePointer(target + to),
                           .dstPitch = static_cast<size_t>(rows->targetStride),
                           .WidthInBytes = static_cast<size_t>(box.runBytes),
                           .Height = static_cast<size_t>(rows->count)};
    driver.check(driver.cuMemcpy2DAsync(&plane, handleOf(stream)),
                 "start a strided copy");
  }
}

void CudaDevice::fillWithZeros(Stream stream, std::byte *target,
                               int64_t bytes) {
  driver.check(driver.cuMemsetD8Async(toDevicePointer(target), 0, bytes,
                                      handleOf(stream)),
               "clear memory");
}

void CudaDevice::record(Stream stream, int64_t event) {
  driver.check(driver.cuEventRecord(events[event].get(), handleOf(stream)),
               "record an event");
}

void CudaDevice::wait(Stream stream, int64_t event) {
  driver.check(driver.cuStreamWaitEvent(handleOf(stream), events[event].get(),
                                        CU_EVENT_WAIT_DEFAULT),
               "wait for an event");
}

void CudaDevice::synchronize(Stream stream) {
  watchdog.waitUntil(
      [&] {
        CUresult status = driver.cuStreamQuery(handleOf(stream));
        // A stream also ends when its collective fails, so this comes second.
        if (communicators)
          communicators->checkHealth();
        if (status == CUDA_ERROR_NOT_READY)
          return false;
        driver.check(status, "finish the work on a stream");
        return true;
      },
      "the GPU");
}

void CudaDevice::finishStep() {
  for (int index = 0; index < streamCount; ++index)
    synchronize(static_cast<Stream>(index));
}
