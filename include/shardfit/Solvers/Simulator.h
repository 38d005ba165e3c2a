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
/// its slowest block. The streams must join at the edges of blocks.
Prediction simulate(const StreamProgram &program);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_SIMULATOR_H
