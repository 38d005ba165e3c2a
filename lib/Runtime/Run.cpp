//===- Run.cpp - Running an artifact on whole tensors ---------------------===//

#include "shardfit/Runtime/Run.h"

#include "Instance.h"

#include "shardfit/Runtime/Core/Execute.h"
#include "shardfit/Runtime/Cuda/CudaBackend.h"
#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Manifest.h"

#include <iomanip>

using namespace shardfit;
using namespace shardfit::runtime;

Result<RunResult> shardfit::runArtifact(const Artifact &artifact,
                                        const TensorList &inputs,
                                        const RunOptions &options) {
  return catchFailure([&] {
    const Manifest &manifest = artifact.manifest;
    unwrap(validateManifest(manifest));
    unwrap(checkInputs(manifest, inputs));
    requireRoomForResults(manifest);
    Instance instance(artifact, options);
    return execute(instance.getMesh(), inputs, options);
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
  add("processes", figures.processes);
  add("launch", std::quoted(figures.usedGraph ? "graph" : "plain"));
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
