//===- Precedence.h - Which tasks go before which ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_PRECEDENCE_H
#define SHARDFIT_LIB_SOLVERS_PRECEDENCE_H

#include "shardfit/Solvers/TaskGraph.h"

namespace shardfit {

/// The dependences of the tasks, plus those that save a copy and make no cycle:
/// the readers of a value go before the task that wants its storage.
struct Precedence {
  /// For each task, those before it, with the longest history first.
  std::vector<std::vector<int>> predecessors;
  /// For each value, the tasks that read it, once each.
  std::vector<std::vector<int>> readers;
  /// The author's order, with readers moved up as `predecessors` demands.
  std::vector<int> order;
};

Precedence findPrecedence(const TaskGraph &graph);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_PRECEDENCE_H
