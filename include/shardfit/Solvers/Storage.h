//===- Storage.h - From values to the buffers that hold them ----*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_STORAGE_H
#define SHARDFIT_SOLVERS_STORAGE_H

#include "shardfit/Solvers/TaskGraph.h"

#include <span>

namespace shardfit {

struct StoragePlan {
  struct Step {
    /// `TaskGraph::none` for a copy from `reads[0]` to `writes[0]`, which may
    /// be in different memories.
    int task = TaskGraph::none;
    /// Buffers, parallel to the task's values. A buffer is in both lists only
    /// by an `InPlace` entry.
    std::vector<int> reads, writes;
  };

  /// Buffer i is home i; buffer `homes.size() + i` is temporary i.
  std::vector<TaskGraph::Value> temporaries;
  std::vector<Step> steps;
};

/// Runs the tasks in the order of `graph.tasks`, updating in place and writing
/// outputs straight into their homes wherever that is safe.
StoragePlan assignStorage(const TaskGraph &graph);

/// The same for another valid order, such as the one from `chooseOrder`.
StoragePlan assignStorage(const TaskGraph &graph, std::span<const int> order);

/// The most device bytes that temporaries and scratch hold at any step.
int64_t computePeakBytes(const TaskGraph &graph, const StoragePlan &plan);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_STORAGE_H
