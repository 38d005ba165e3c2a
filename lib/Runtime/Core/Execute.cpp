//===- Execute.cpp - Steps of a program on a back end ---------------------===//

#include "shardfit/Runtime/Core/Execute.h"

#include "DeviceThreads.h"
#include "Shards.h"
#include "StepRunner.h"

#include "shardfit/Runtime/Failure.h"

#include <algorithm>
#include <chrono>

using namespace shardfit;
using namespace shardfit::runtime;
using Clock = std::chrono::steady_clock;

namespace {
struct Rank {
  Rank(const Program &program, Backend &backend, int64_t position)
      : device(backend.openDevice(position)), slots(program, *device),
        runner(program, *device, slots, position) {}

  std::unique_ptr<Device> device;
  Slots slots;
  StepRunner runner;
  Clock::time_point stepStart, stepEnd;
  Traffic traffic;
};

/// The devices of one run. Each method is a phase that all finish before any
/// goes on, so that none allocates or frees while a peer is in a collective.
class Mesh {
public:
  Mesh(const Program &program, Backend &backend)
      : program(program), backend(backend), ranks(program.manifest.deviceCount),
        threads(program.manifest.deviceCount, backend) {}
  // A destructor does not throw, so closing has no error to report.
  ~Mesh() {
    (void)threads.runOnAll([&](int64_t position) { ranks[position].reset(); });
  }
  Mesh(const Mesh &) = delete;
  Mesh &operator=(const Mesh &) = delete;

  void open() {
    unwrap(threads.runOnAll([&](int64_t position) {
      ranks[position] = std::make_unique<Rank>(program, backend, position);
    }));
    if (backend.wantsWarmUp())
      forEachRank([](Rank &rank, int64_t) { rank.runner.warmUp(); });
  }

  void scatter(const TensorList &inputs) {
    forEachRank([&](Rank &rank, int64_t position) {
      for (size_t i = 0; i < inputs.size(); ++i)
        scatterShard(program.manifest.arguments[i], inputs[i], *rank.device,
                     position, rank.slots.argument(i));
    });
  }

  /// The seconds from the first device's start to the last one's end.
  double step() {
    forEachRank([](Rank &rank, int64_t) {
      rank.stepStart = Clock::now();
      rank.traffic = rank.runner.step();
      rank.stepEnd = Clock::now();
    });
    auto start = Clock::time_point::max(), end = Clock::time_point::min();
    for (const std::unique_ptr<Rank> &rank : ranks) {
      start = std::min(start, rank->stepStart);
      end = std::max(end, rank->stepEnd);
    }
    return std::chrono::duration<double>(end - start).count();
  }

  TensorList gather() {
    const std::vector<TensorInfo> &results = program.manifest.results;
    std::vector<ResultAssembler> assemblers(results.begin(), results.end());
    forEachRank([&](Rank &rank, int64_t position) {
      for (size_t i = 0; i < results.size(); ++i)
        assemblers[i].gatherShard(*rank.device, position, rank.slots.result(i));
    });
    TensorList outputs;
    for (ResultAssembler &assembler : assemblers)
      outputs.push_back(std::move(assembler).finish());
    return outputs;
  }

  RunFigures countWorstDevice() const {
    RunFigures figures;
    auto raise = [](int64_t &figure, int64_t value) {
      figure = std::max(figure, value);
    };
    for (const std::unique_ptr<Rank> &rank : ranks) {
      raise(figures.peakDeviceBytes,
            rank->slots.allocatedBytes(Memory::Device));
      raise(figures.peakHostBytes, rank->slots.allocatedBytes(Memory::Host));
      raise(figures.collectiveBytes, rank->traffic.collectiveBytes);
      raise(figures.hostCopyBytes, rank->traffic.hostCopyBytes);
    }
    return figures;
  }

private:
  void forEachRank(const std::function<void(Rank &, int64_t)> &task) {
    unwrap(threads.runOnAll(
        [&](int64_t position) { task(*ranks[position], position); }));
  }

  const Program &program;
  Backend &backend;
  std::vector<std::unique_ptr<Rank>> ranks;
  DeviceThreads threads;
};
} // namespace

static double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

RunResult runtime::execute(const Program &program, Backend &backend,
                           const TensorList &inputs,
                           const RunOptions &options) {
  require(options.repeat >= 1, "a run needs at least one step");
  auto reportProgress = [&](int64_t stepsDone) {
    if (options.onProgress)
      options.onProgress(stepsDone, options.repeat);
  };
  reportProgress(0);
  Mesh mesh(program, backend);
  mesh.open();
  std::vector<double> seconds;
  while (std::ssize(seconds) < options.repeat) {
    mesh.scatter(inputs);
    seconds.push_back(mesh.step());
    reportProgress(std::ssize(seconds));
  }
  RunResult result{mesh.gather(), mesh.countWorstDevice()};
  result.figures.stepSeconds = median(std::move(seconds));
  return result;
}
