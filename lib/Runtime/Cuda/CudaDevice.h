//===- CudaDevice.h - One device of the mesh on a GPU -----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_CUDADEVICE_H
#define SHARDFIT_LIB_RUNTIME_CUDA_CUDADEVICE_H

#include "Communicators.h"
#include "Ffts.h"
#include "Matmuls.h"

#include "shardfit/Runtime/Core/Execute.h"

namespace shardfit::runtime {

class CudaDevice : public Device {
public:
  /// Without `ncclId`, the device makes no NCCL call.
  CudaDevice(const Program &program, int64_t position, int gpu,
             const std::optional<ncclUniqueId> &ncclId,
             const Watchdog &watchdog);

  std::byte *allocate(Memory memory, int64_t bytes) override;
  void launch(Stream stream, int64_t kernel, std::span<void *const> buffers,
              std::span<const int64_t> scalars) override;
  void matmul(Stream stream, const MatmulCall &call) override;
  void fft(Stream stream, const FftCall &call) override;
  void collective(Stream stream, const CollectiveCall &call) override;
  void sendAndReceive(Stream stream, std::span<const Message> sends,
                      std::span<const Message> receives) override;
  void copy(Stream stream, const std::byte *source, std::byte *target,
            int64_t bytes) override;
  void copyBox(Stream stream, const std::byte *source, std::byte *target,
               const BoxCopy &box) override;
  void fillWithZeros(Stream stream, std::byte *target, int64_t bytes) override;
  void record(Stream stream, int64_t event) override;
  void wait(Stream stream, int64_t event) override;
  void synchronize(Stream stream) override;
  void finishStep() override;

private:
  void enterContext(int gpu);
  void createStreamsAndEvents();
  void loadKernels();
  CUstream handleOf(Stream stream) const {
    return streams[static_cast<size_t>(stream)].get();
  }
  bool isDeviceMemory(const std::byte *address) const;
  void prepareCopy(Stream stream, const std::byte *source,
                   const std::byte *target);

  const Driver &driver = Driver::get();
  const Program &program;
  const Watchdog &watchdog;

  // Members go in reverse order: aborting the communicators frees the streams,
  // and only then can freeing memory, which waits for them, return.
  Owned<CUcontext> context;
  std::vector<Owned<CUstream>> streams;
  std::vector<Owned<CUevent>> events;
  Owned<CUmodule> kernelModule;
  std::vector<CUfunction> kernels;
  std::optional<Matmuls> matmuls;
  std::optional<Ffts> ffts;
  std::vector<Owned<void *>> allocations;
  std::optional<Communicators> communicators;

  /// The size of the device allocation at each address.
  std::map<CUdeviceptr, int64_t> deviceRanges;
  std::vector<void *> parameters;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_CUDADEVICE_H
