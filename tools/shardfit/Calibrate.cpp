//===- Calibrate.cpp - Measures this machine ------------------------------===//
//
// Each probe is compiled and timed. Its rate is then the one at which the
// simulator predicts that time, so whatever the model leaves out is folded in.
//
//===----------------------------------------------------------------------===//

#include "Commands.h"
#include "Probes.h"

#include "shardfit/Driver/Compiler.h"
#include "shardfit/Runtime/Launcher.h"
#include "shardfit/Support/Files.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <thread>

using namespace shardfit;

/// A machine's speed drifts, so the probes take turns, and each keeps its
/// median.
static constexpr int turns = 5;
static constexpr int64_t timedSteps = 3;
static constexpr int bisections = 40;

/// Keeps three digits; the clock gives no more.
static double roundOff(double value) {
  double unit = std::pow(10, std::floor(std::log10(value)) - 2);
  return std::round(value / unit) * unit;
}

namespace {
class Experiment {
public:
  Status prepare(const Probe &probe, Target target) {
    // Lowering uses the plan up, so a twin is kept to predict from.
    Compiler compiler;
    for (Compiler *one : {&compiler, &twin}) {
      if (Status loaded = one->load(probe.text, probe.name); !loaded)
        return loaded;
      if (Result<Plan> plan = one->plan({.target = target, .overlap = false});
          !plan)
        return plan.error();
    }
    Result<Artifact> built = compiler.buildArtifact();
    if (!built)
      return built.error();
    artifact = std::move(*built);
    return ok();
  }

  Status time() {
    Result<TensorList> inputs = generateInputs(artifact.manifest, 0);
    Result<RunResult> run =
        inputs ? runArtifact(artifact, *inputs, {timedSteps}) : inputs.error();
    if (!run)
      return Error{"error: " + run.error().message};
    seconds.push_back(run->figures.stepSeconds);
    return ok();
  }

  Status solve(const Probe &probe, Hardware &hardware) {
    llvm::sort(seconds);
    double &value = hardware.*probe.field;
    double quick = probe.isLatency ? 1e-9 : 1e16,
           slow = probe.isLatency ? 1 : 1e3;
    for (int step = 0; step < bisections; ++step) {
      value = std::sqrt(quick * slow);
      Result<double> predicted = twin.predictSeconds(hardware);
      if (!predicted)
        return predicted.error();
      (*predicted < seconds[seconds.size() / 2] ? quick : slow) = value;
    }
    value = roundOff(value);
    return ok();
  }

private:
  Compiler twin;
  Artifact artifact;
  std::vector<double> seconds;
};
} // namespace

static Status measure(const std::vector<Probe> &probes, Target target,
                      Hardware &hardware) {
  std::vector<Experiment> experiments(probes.size());
  for (auto [probe, experiment] : llvm::zip(probes, experiments))
    if (Status prepared = experiment.prepare(probe, target); !prepared)
      return prepared;
  for (int turn = 1; turn <= turns; ++turn) {
    llvm::errs() << "timing, turn " << turn << " of " << turns << '\n';
    for (Experiment &experiment : experiments)
      if (Status timed = experiment.time(); !timed)
        return timed;
  }
  for (auto [probe, experiment] : llvm::zip(probes, experiments)) {
    if (Status solved = experiment.solve(probe, hardware); !solved)
      return solved;
    llvm::errs() << llvm::formatv("{0,-16} {1:e2} {2}\n", probe.name,
                                  hardware.*probe.field,
                                  probe.isLatency ? "s" : "a second");
  }
  return ok();
}

Status shardfit::calibrateCommand(const CommandLine &line) {
  if (Launch::detect().ranks > 1)
    return Error{"error: calibration measures one machine; run it without a "
                 "launcher"};
  int64_t gpus = countCudaDevices().count;
  Target target = line.target.value_or(gpus > 0 ? Target::Cuda : Target::Cpu);
  bool isCpu = target == Target::Cpu;
  int64_t devices = line.devices;
  if (devices == 0)
    devices = std::max<int64_t>(
        isCpu ? std::thread::hardware_concurrency() : gpus, 1);
  Result<Hardware> hardware =
      loadHardware(line.hasPlanFlags || !isCpu ? line.hardware : "cpu");
  if (!hardware)
    return Error{"error: " + hardware.error().message};
  hardware->name = llvm::formatv("{0} {1}, calibrated", devices,
                                 isCpu ? "CPU devices" : "GPUs");

  if (Status measured = measure(listProbes(target, devices), target, *hardware);
      !measured)
    return measured;
  Status written =
      writeFileAtomically(line.outputPath, formatHardware(*hardware));
  return written ? written : Error{"error: " + written.error().message};
}
