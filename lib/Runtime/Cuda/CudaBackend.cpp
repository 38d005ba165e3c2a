//===- CudaBackend.cpp - Devices as GPUs ----------------------------------===//

#include "shardfit/Runtime/Cuda/CudaBackend.h"

#include "CudaDevice.h"

#include "shardfit/Runtime/Core/Machine.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

using namespace shardfit;
using namespace shardfit::runtime;

static int countGpus() {
  const Driver &driver = Driver::get();
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the GPUs");
  return count;
}

/// The GPU of each position.
static std::vector<int64_t> placeDevices(const Manifest &manifest,
                                         bool mayShare) {
  std::vector<int64_t> gpus = manifest.deviceIds;
  if (gpus.empty()) {
    gpus.resize(manifest.deviceCount);
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  int64_t needed = std::ranges::max(gpus) + 1, present = countGpus();
  require(present >= needed || (mayShare && present > 0), "the program needs ",
          counted(needed, "GPU"), ", but this machine shows ", present,
          "; compile it with --target cpu",
          present > 0 ? ", or try --share-gpus" : "");
  for (int64_t &gpu : gpus)
    gpu %= present;
  return gpus;
}

static int64_t mostRanksOnOneGpu(const std::vector<int64_t> &gpus) {
  std::map<int64_t, int64_t> ranks;
  int64_t most = 0;
  for (int64_t gpu : gpus)
    most = std::max(most, ++ranks[gpu]);
  return most;
}

/// The kernels of all ranks must fit on the GPU together, as each waits for the
/// others. Settings that the user has made stay.
static void letRanksShareGpus(int64_t ranksOnOneGpu) {
  Nccl::get().requireVersion(23003, "placing several devices on one GPU");
  setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", 1);
  setenv("NCCL_NVLS_ENABLE", "0", 0);
  setenv("NCCL_MAX_CTAS",
         std::to_string(std::max<int64_t>(32 / ranksOnOneGpu, 1)).c_str(), 0);
}

static ncclUniqueId startNccl(const std::vector<int64_t> &gpus) {
  const Nccl &nccl = Nccl::get();
  if (int64_t ranks = mostRanksOnOneGpu(gpus); ranks > 1)
    letRanksShareGpus(ranks);
  ncclUniqueId id{};
  nccl.check(nccl.ncclGetUniqueId(&id), "start NCCL");
  return id;
}

namespace {
class CudaBackend : public Backend {
public:
  CudaBackend(const Program &program, const RunOptions &options)
      : program(program), watchdog(options.deadlineSeconds),
        gpus(placeDevices(program.manifest, options.shareGpus)) {
    const Manifest &manifest = program.manifest;
    requireHostMemory(static_cast<double>(manifest.deviceCount) *
                          memoryNeed(program, Memory::Host),
                      "pinned buffers");
    if (!manifest.matmuls.empty())
      CublasLt::get();
    if (!manifest.ffts.empty())
      Cufft::get();
    bool hasMessages =
        manifest.deviceCount > 1 &&
        (!manifest.permutations.empty() || !manifest.exchanges.empty());
    if (hasMessages || !manifest.groups.empty())
      ncclId = startNccl(gpus);
  }

  std::unique_ptr<Device> openDevice(int64_t position) override {
    return std::make_unique<CudaDevice>(
        program, position, static_cast<int>(gpus[position]), ncclId, watchdog);
  }
  void abort() override { watchdog.abort(); }
  bool wantsWarmUp() const override {
    return !program.manifest.matmuls.empty() || !program.manifest.ffts.empty();
  }

private:
  const Program &program;
  Watchdog watchdog;
  std::vector<int64_t> gpus;
  std::optional<ncclUniqueId> ncclId;
};
} // namespace

std::unique_ptr<Backend> runtime::createCudaBackend(const Program &program,
                                                    const RunOptions &options) {
  // Streams that share a hardware queue run in turn, and the default is 8.
  if (options.shareGpus)
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  return std::make_unique<CudaBackend>(program, options);
}

int64_t runtime::countUsableGpus() {
  int count = countGpus();
  Nccl::get();
  CublasLt::get();
  return count;
}
