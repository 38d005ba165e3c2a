//===- Simulator.h - Predicts the time of a scheduled step ------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_SIMULATOR_H
#define SHARDFIT_SOLVERS_SIMULATOR_H

#include "shardfit/Solvers/Schedule.h"

namespace shardfit {

struct Prediction {
  double stepSeconds = 0;
  /// The longer of the critical path through the data and the busiest stream.
  /// Never above `stepSeconds`.
  double lowerBoundSeconds = 0;
  double transferSeconds = 0;
  /// The time in which the compute stream waits for a transfer, or runs one.
  double exposedTransferSeconds = 0;
};

/// Plays the streams and events, with loops multiplied out and each branch at
/// its slowest block. The streams that a block uses must join at its edges.
Prediction simulate(const StreamProgram &program);

/// The step that `simulate` predicts, in seconds from its start.
struct StepTrace {
  struct Span {
    int op = -1;
    double start = 0, finish = 0;
  };
  /// A time in which a temporary, on the device or the host, is in use.
  struct Residence {
    int buffer = -1;
    double from = 0, until = 0;
  };

  /// A loop shows this many rounds, and one span with its own id for the rest.
  static constexpr int shownRounds = 2;

  /// In the order of issue.
  std::vector<Span> spans;
  /// By op id: its first run, which covers all rounds for an op with blocks.
  /// The `op` is -1 for one that is not played.
  std::vector<Span> firstRuns;
  /// A loop's own temporaries have one for each round shown. Those that are
  /// live at its fullest op have one more, for the rest.
  std::vector<Residence> residences;
  /// By op id: the bytes of the device temporaries that this op or an earlier
  /// one touches, and this or a later one needs; the most inside any blocks.
  std::vector<int64_t> liveDeviceBytes;
};

StepTrace traceStep(const StreamProgram &program);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_SIMULATOR_H
