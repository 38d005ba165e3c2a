//===- Sweep.h - List scheduling in either direction of time ----*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_SWEEP_H
#define SHARDFIT_LIB_SOLVERS_SWEEP_H

#include "OpGraph.h"

namespace shardfit {

/// The ops of one block, with time running forward or backward.
struct SweepProblem {
  struct Work {
    int stream = 0;
    double seconds = 0;
  };

  /// By node.
  std::span<const Work> work;
  const Lists *predecessors = nullptr, *successors = nullptr;
  const Lists *touched = nullptr;
  std::span<const OpGraph::Temporary> temporaries;
  /// The nodes, in an order that keeps their dependences.
  std::vector<int> order;
  /// Where `order` passes the budget, the sweep takes no more than it does.
  int64_t budget = 0;
  /// Host state may pass its own budget only while all live bytes stay within
  /// those that the block needs anyway.
  int64_t hostStateBudget = 0, unavoidableBytes = 0;
};

struct Sweep {
  BlockOrder issued;
  /// The nodes in the order in which they finish.
  std::vector<int> finished;
  /// Assumes that any bytes which an op takes were freed just before it.
  double seconds = 0;
  int64_t peakBytes = 0;
};

/// Plays the streams. While an op waits, later ones that fit go ahead of it. A
/// temporary is live until its transfers finish, so its reuse adds no wait.
Sweep sweep(const SweepProblem &problem);

/// The positions in `order` of each temporary's first and last users.
std::vector<Allocation> findLives(const SweepProblem &problem);

/// The live bytes of host state at each position of `order`.
std::vector<int64_t> computeHostStateLoads(const SweepProblem &problem,
                                           std::vector<Allocation> lives);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_SWEEP_H
