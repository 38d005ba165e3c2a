//===- Step.h - A step as the fitter sees it --------------------*- C++ -*-===//

#ifndef SHARDFIT_FITTER_STEP_H
#define SHARDFIT_FITTER_STEP_H

#include "shardfit/Sharding/Hardware.h"
#include "shardfit/Solvers/Schedule.h"

namespace shardfit {

/// Why a task is there.
enum class Action : uint8_t {
  Run,
  /// Runs a task of the given step a second time.
  Repeat,
  Download,
  Upload,
  /// Keeps this device's piece of a value that several devices hold alike.
  Split,
  Gather,
};

/// Nested blocks of tasks on immutable values, each in its final order.
struct Step {
  /// What a task costs, and how it may be treated.
  struct Work {
    double seconds = 0;
    /// Where it runs if transfers overlap compute.
    Stream stream = Stream::Compute;
    bool isTransfer = false;
    bool isOrdered = false;
    /// A barrier is a task, but no call of the runtime.
    bool isCall = true;
    bool canRepeat = true;

    /// Of a loop or branch.
    std::vector<int> blocks;
    bool isLoop = false;
    int64_t tripCount = 1;

    /// The fitter sets these two. `origin` is a task of the given step's block,
    /// or else the value that is copied, split or gathered.
    Action action = Action::Run;
    int origin = TaskGraph::none;
  };

  /// The storage that a home of an inner block stands for: a read or a write of
  /// the task around it, or neither for a constant.
  struct Binding {
    int read = TaskGraph::none, write = TaskGraph::none;
  };

  /// A value that `parts` devices hold alike.
  struct Replication {
    int64_t parts = 1;
    Stream stream = Stream::Node;
    double gatherSeconds = 0;
  };

  struct Block {
    TaskGraph graph;
    /// By task, by home, and by value. The last two may be empty.
    std::vector<Work> work;
    std::vector<Binding> bindings;
    std::vector<Replication> replications;
  };

  /// The first is the body.
  std::vector<Block> blocks;
};

/// The most device bytes that temporaries hold, if nothing is fetched early.
int64_t computeLeastPeak(const Step &step);

/// Gives the values their buffers, as `--shardfit-bufferize` does. Without
/// `overlap`, all is on the compute stream.
StreamProgram lowerToStreams(const Step &step, const Hardware &hardware,
                             bool overlap);

} // namespace shardfit

#endif // SHARDFIT_FITTER_STEP_H
