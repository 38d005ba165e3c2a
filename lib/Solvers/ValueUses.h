//===- ValueUses.h - When values are written and needed ---------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_VALUEUSES_H
#define SHARDFIT_LIB_SOLVERS_VALUEUSES_H

#include "shardfit/Solvers/TaskGraph.h"

#include <span>

namespace shardfit {

inline bool isSameSpace(TaskGraph::Value left, TaskGraph::Value right) {
  return left.bytes == right.bytes && left.memory == right.memory;
}

/// The life of one value, in positions within an order of the tasks.
struct ValueUse {
  /// -1 for an input.
  int written = -1;
  /// Past the last task for an output; `written` if nothing needs it.
  int needed = -1;
  /// The last position at which it, or what must overwrite it, is needed.
  int storageNeeded = -1;
  /// Entries of `reads` that name it, in all tasks.
  int readCount = 0;
  bool isOutput = false;
  int inputHome = TaskGraph::none;
  /// The value that its writer must update in place.
  int requiredSource = TaskGraph::none;
  /// The values whose storage it may take.
  std::vector<int> sources;
};

std::vector<ValueUse> findValueUses(const TaskGraph &graph,
                                    std::span<const int> order);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_VALUEUSES_H
