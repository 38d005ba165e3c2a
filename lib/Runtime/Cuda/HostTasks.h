//===- HostTasks.h - Host code in a GPU's streams ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_HOSTTASKS_H
#define SHARDFIT_LIB_RUNTIME_CUDA_HOSTTASKS_H

#include "Libraries.h"

#include "shardfit/Support/Result.h"

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>

namespace shardfit::runtime {

/// The host functions of one device, which the driver calls on a thread of its
/// own. After a failure it may do so late, so this outlives the device.
class HostTasks {
public:
  /// `body` must not call CUDA. A captured task runs at each replay.
  void enqueue(CUstream stream, std::function<void()> body, bool isCaptured);
  /// Throws the first failure of a task.
  void check();
  /// Once all streams are idle.
  void finishStep() { ofStep.clear(); }
  /// Waits for a running task, and lets no other run.
  void cancel();

private:
  struct Task {
    HostTasks *owner;
    std::function<void()> body;
  };

  static void CUDA_CB run(void *task);

  /// The driver holds their addresses.
  std::deque<Task> ofStep, captured;
  /// Held while a task runs.
  std::mutex mutex;
  Status outcome = ok();
  std::atomic<bool> hasFailed = false;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_HOSTTASKS_H
