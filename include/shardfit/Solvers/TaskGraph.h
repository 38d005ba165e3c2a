//===- TaskGraph.h - One block of work on immutable values ------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_TASKGRAPH_H
#define SHARDFIT_SOLVERS_TASKGRAPH_H

#include <cstdint>
#include <vector>

namespace shardfit {

enum class Memory : uint8_t { Device, Host };

/// A function body, or the body of a loop or branch. Values, tasks and homes
/// are named by index. A value is written once: by a task, or before the block.
struct TaskGraph {
  static constexpr int none = -1;

  struct Value {
    int64_t bytes = 0;
    Memory memory = Memory::Device;
  };

  /// `writes[write]` may take the storage of `reads[read]`, if both have the
  /// same size and memory, and no later task, output, or other entry of `reads`
  /// needs that value.
  struct InPlace {
    int write = 0, read = 0;
    /// The task works only in place, so a value that is still needed, is
    /// read-only or is in another memory is copied first.
    bool required = false;
  };

  struct Task {
    std::vector<int> reads, writes;
    std::vector<InPlace> inPlace;
    /// Earlier tasks that must stay earlier, beyond the writers of `reads`.
    std::vector<int> after;
    /// Device memory that only the task itself uses.
    int64_t scratchBytes = 0;
  };

  /// Storage that outlives the block and costs it nothing: an argument, a
  /// result, a constant, a loop-carried value. With no `output`, it is
  /// read-only. With both, `input` is donated.
  struct Home {
    Value space;
    /// The value that it holds on entry.
    int input = none;
    /// The value that it must hold on exit. Homes may share one.
    int output = none;
  };

  std::vector<Value> values;
  /// In a valid order, which is the author's.
  std::vector<Task> tasks;
  std::vector<Home> homes;
};

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_TASKGRAPH_H
