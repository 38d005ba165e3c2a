//===- Run.h - Running an artifact on whole tensors -------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_RUN_H
#define SHARDFIT_RUNTIME_RUN_H

#include "shardfit/Runtime/Artifact.h"
#include "shardfit/Runtime/HostTensor.h"
#include "shardfit/Support/Trace.h"

#include <functional>

namespace shardfit {

/// Whether a CUDA step that allows it is captured once and replayed.
enum class GraphUse : uint8_t {
  /// Not where NCCL warns of deadlocks: with several GPUs in one process that
  /// communicate.
  Auto,
  On,
  Off
};

struct RunOptions {
  /// Every step starts from the given inputs, donated ones too.
  int64_t repeat = 1;
  /// The CPU back end's workers; 0 for one on each core.
  int64_t threads = 0;
  /// Lets several devices of the mesh share a GPU. Needs NCCL 2.30.3.
  bool shareGpus = false;
  /// The longest wait for a GPU, for NCCL or for another process.
  double deadlineSeconds = 600;
  GraphUse graphs = GraphUse::Auto;
  /// The bytes a second to which the CPU back end slows its collectives and
  /// host copies; 0 for no limit.
  int64_t linkRate = 0;
  /// Times each call of the last step. No step is then a graph.
  bool isTraced = false;
  /// Called on the caller's thread, first with no steps done.
  std::function<void(int64_t stepsDone, int64_t steps)> onProgress;
  /// Called on the caller's thread if a call of the step outlasts the deadline.
  /// Nothing can interrupt such a call, so a tool ends its process here.
  std::function<void(const std::string &cause)> onStuck;
};

/// Of the worst device and one step, counted while allocating and copying.
struct RunFigures {
  int64_t peakDeviceBytes = 0, peakHostBytes = 0;
  int64_t collectiveBytes = 0, hostCopyBytes = 0;
  /// The median, without loading, scatter and gather.
  double stepSeconds = 0;
  bool usedGraph = false;
  int64_t processes = 1;
};

struct RunResult {
  TensorList outputs;
  RunFigures figures;
  /// Empty unless the run is traced.
  Trace trace;
};

/// Checks the count, shapes and types against the manifest's arguments.
Status checkInputs(const Manifest &manifest, const TensorList &inputs);

/// The same values on any machine and for any sharding: floats in (0, 0.1],
/// integers in [0, 8), and either truth value.
Result<TensorList> generateInputs(const Manifest &manifest, uint64_t seed);

Result<RunResult> runArtifact(const Artifact &artifact,
                              const TensorList &inputs,
                              const RunOptions &options = {});

/// The text of `run --json`.
std::string formatRunJson(const Manifest &manifest, const RunFigures &figures,
                          int64_t repeat);

struct CudaDeviceCount {
  int64_t count = 0;
  /// Why the count is 0.
  std::string reason;
};

/// 0 if the driver, NCCL or cuBLASLt is missing or too old.
CudaDeviceCount countCudaDevices();

} // namespace shardfit

#endif // SHARDFIT_RUNTIME_RUN_H
