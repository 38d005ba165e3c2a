//===- CpuBackend.cpp - Devices as CPU threads ----------------------------===//

#include "shardfit/Runtime/Cpu/CpuBackend.h"

#include "FftPlan.h"
#include "HostMemory.h"
#include "MatmulPlan.h"
#include "Rendezvous.h"
#include "Scheduler.h"

#include "shardfit/Runtime/Core/Machine.h"
#include "shardfit/Runtime/Failure.h"

#include <cstring>

using namespace shardfit;
using namespace shardfit::runtime;

/// The elements that a kernel's chunk should visit.
static constexpr int64_t kernelGrainElements = int64_t{32} * 1024;

namespace {
class CpuBackend : public Backend {
public:
  CpuBackend(const Program &program, std::vector<MatmulPlan> matmuls,
             int64_t workers, bool maySpin)
      : program(program), matmuls(std::move(matmuls)),
        rendezvous(program.manifest.groups),
        scheduler(program.manifest.deviceCount, workers, maySpin) {
    for (const FftInfo &info : program.manifest.ffts)
      ffts.push_back(FftPlan::create(info));
  }

  std::unique_ptr<Device> openDevice(int64_t position) override;
  void abort() override { scheduler.cancel("another device failed"); }
  bool wantsWarmUp() const override { return false; }

  const Program &program;
  const std::vector<MatmulPlan> matmuls;
  std::vector<std::unique_ptr<FftPlan>> ffts;
  Rendezvous rendezvous;
  /// After a failure jobs may still be running, so this outlives the workers.
  HostMemory memory;
  Scheduler scheduler;
};

class CpuDevice : public Device {
public:
  CpuDevice(CpuBackend &backend, int64_t position)
      : backend(backend), scheduler(backend.scheduler), position(position),
        events(backend.program.manifest.eventCount) {}

  std::byte *allocate(Memory, int64_t bytes) override {
    return backend.memory.allocate(bytes);
  }

  void launch(Stream stream, int64_t kernel, std::span<void *const> buffers,
              std::span<const int64_t> scalars) override {
    const KernelInfo &info = backend.program.manifest.kernels[kernel];
    if (info.workItems == 0)
      return;
    int64_t itemCost =
        std::clamp<int64_t>(info.itemCost, 1, kernelGrainElements);
    enqueue(
        stream,
        makeRangeJob({info.workItems, divideUp(kernelGrainElements, itemCost)},
                     [function = backend.program.cpuKernels[kernel],
                      buffers = std::vector(buffers.begin(), buffers.end()),
                      scalars = std::vector(scalars.begin(), scalars.end())](
                         int64_t begin, int64_t end) {
                       function(buffers.data(), scalars.data(), begin, end);
                     }));
  }

  void matmul(Stream stream, const MatmulCall &call) override {
    enqueue(stream, backend.matmuls[call.matmul].makeJob(call));
  }

  void fft(Stream stream, const FftCall &call) override {
    enqueue(stream, backend.ffts[call.fft]->makeJob(call));
  }

  void collective(Stream stream, const CollectiveCall &call) override {
    enqueue(stream, backend.rendezvous.joinCollective(position, call));
  }

  void sendAndReceive(Stream stream, std::span<const Message> sends,
                      std::span<const Message> receives) override {
    std::vector<JobPtr> jobs;
    for (const Message &message : sends)
      jobs.push_back(backend.rendezvous.joinAsSender(position, message));
    for (const Message &message : receives)
      jobs.push_back(backend.rendezvous.joinAsReceiver(position, message));
    scheduler.enqueue(position, stream, std::move(jobs));
  }

  void copy(Stream stream, const std::byte *source, std::byte *target,
            int64_t bytes) override {
    enqueue(stream, makeRangeJob({bytes, Chunking::copyGrainBytes},
                                 [=](int64_t begin, int64_t end) {
                                   std::memcpy(target + begin, source + begin,
                                               end - begin);
                                 }));
  }

  void copyBox(Stream stream, const std::byte *source, std::byte *target,
               const BoxCopy &box) override {
    if (box.loops.empty()) {
      copy(stream, source + box.sourceOffset, target + box.targetOffset,
           box.runBytes);
      return;
    }
    enqueue(stream,
            makeRangeJob({box.runCount(),
                          divideUp(Chunking::copyGrainBytes, box.runBytes)},
                         [=](int64_t begin, int64_t end) {
                           box.apply(source, target, begin, end);
                         }));
  }

  void fillWithZeros(Stream stream, std::byte *target, int64_t bytes) override {
    enqueue(stream, makeRangeJob({bytes, Chunking::copyGrainBytes},
                                 [=](int64_t begin, int64_t end) {
                                   std::memset(target + begin, 0, end - begin);
                                 }));
  }

  void record(Stream stream, int64_t event) override {
    events[event] = scheduler.mark(position, stream);
  }
  void wait(Stream stream, int64_t event) override {
    scheduler.enqueue(position, stream, {}, events[event]);
  }
  void synchronize(Stream stream) override {
    scheduler.synchronize(position, stream);
  }
  void finishStep() override { scheduler.finishStep(position); }

private:
  void enqueue(Stream stream, JobPtr job) {
    scheduler.enqueue(position, stream, {std::move(job)});
  }

  CpuBackend &backend;
  Scheduler &scheduler;
  int64_t position;
  std::vector<Mark> events;
};
} // namespace

std::unique_ptr<Device> CpuBackend::openDevice(int64_t position) {
  return std::make_unique<CpuDevice>(*this, position);
}

std::unique_ptr<Backend> runtime::createCpuBackend(const Program &program,
                                                   const RunOptions &options) {
  int64_t devices = program.manifest.deviceCount;
  requireHostMemory(static_cast<double>(devices) *
                        (memoryNeed(program, Memory::Device) +
                         memoryNeed(program, Memory::Host)),
                    counted(devices, "CPU device"));
  int64_t cores = availableCores();
  int64_t workers = options.threads > 0 ? options.threads : cores;
  std::vector<MatmulPlan> matmuls;
  matmuls.reserve(program.manifest.matmuls.size());
  for (const MatmulInfo &info : program.manifest.matmuls)
    matmuls.emplace_back(info, divideUp(workers, devices));
  return std::make_unique<CpuBackend>(program, std::move(matmuls), workers,
                                      devices <= cores && workers <= cores);
}
