//===- Run.cpp - Running an artifact on whole tensors ---------------------===//

#include "shardfit/Runtime/Run.h"

#include "shardfit/Runtime/Core/Machine.h"
#include "shardfit/Runtime/Core/SharedLibrary.h"
#include "shardfit/Runtime/Cpu/CpuBackend.h"
#include "shardfit/Runtime/Cuda/CudaBackend.h"
#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Manifest.h"

#include <iomanip>

using namespace shardfit;
using namespace shardfit::runtime;

static void requireCpuFeatures(const Manifest &manifest) {
  std::string list;
  for (const std::string &feature : missingCpuFeatures(manifest.cpuFeatures))
    list += (list.empty() ? "" : ", ") + feature;
  require(list.empty(),
          "the artifact uses instructions that this processor lacks (", list,
          "): compile the program on this machine");
}

static void requireRoomForResults(const Manifest &manifest) {
  double bytes = 0;
  for (const TensorInfo &result : manifest.results)
    bytes += static_cast<double>(elementCount(result.shape) *
                                 byteWidth(result.elementType));
  requireHostMemory(bytes, "the results");
}

Result<RunResult> shardfit::runArtifact(const Artifact &artifact,
                                        const TensorList &inputs,
                                        const RunOptions &options) {
  return catchFailure([&] {
    const Manifest &manifest = artifact.manifest;
    unwrap(validateManifest(manifest));
    unwrap(checkInputs(manifest, inputs));
    requireCpuFeatures(manifest);
    requireRoomForResults(manifest);

    SharedLibrary code(artifact.sharedObject);
    Program program{.manifest = manifest,
                    .ptx = artifact.ptx,
                    .constants = artifact.constants};
    code.bind(program.step, "shardfit_step");
    bool isCpu = manifest.target == Target::Cpu;
    if (isCpu)
      for (const KernelInfo &kernel : manifest.kernels)
        code.bind(program.cpuKernels.emplace_back(), kernel.symbol.c_str());
    std::unique_ptr<Backend> backend =
        isCpu ? createCpuBackend(program, options)
              : createCudaBackend(program, options);
    return execute(program, *backend, inputs, options);
  });
}

std::string shardfit::formatRunJson(const Manifest &manifest,
                                    const RunFigures &figures, int64_t repeat) {
  std::string text;
  auto add = [&](std::string_view key, const auto &value) {
    text +=
        concat(text.empty() ? "{\n  " : ",\n  ", std::quoted(key), ": ", value);
  };
  add("target", std::quoted(manifest.target == Target::Cpu ? "cpu" : "cuda"));
  add("devices", manifest.deviceCount);
  add("repeat", repeat);
  add("peak_device_bytes", figures.peakDeviceBytes);
  add("peak_host_bytes", figures.peakHostBytes);
  add("collective_bytes", figures.collectiveBytes);
  add("host_copy_bytes", figures.hostCopyBytes);
  add("step_seconds", figures.stepSeconds);
  return text + "\n}\n";
}

CudaDeviceCount shardfit::countCudaDevices() {
  Result<int64_t> count = catchFailure(countUsableGpus);
  if (!count)
    return {0, count.error().message};
  return {*count, *count == 0 ? "the CUDA driver finds no GPU" : ""};
}
