//===- DeviceThreads.h - A host thread for each device ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_DEVICETHREADS_H
#define SHARDFIT_LIB_RUNTIME_CORE_DEVICETHREADS_H

#include "shardfit/Support/Result.h"

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace shardfit::runtime {

class DeviceThreads {
public:
  /// Gets the device's index in `positions`.
  using Task = std::function<void(size_t index)>;
  /// Must free the threads that wait for the one that failed.
  using FailureHandler = std::function<void(const std::string &cause)>;

  DeviceThreads(std::vector<int64_t> positions, FailureHandler onFailure);
  ~DeviceThreads() { stop(); }
  DeviceThreads(const DeviceThreads &) = delete;
  DeviceThreads &operator=(const DeviceThreads &) = delete;

  /// Runs `task` on every thread and waits for all. The message of the first to
  /// throw goes to the handler, and is returned.
  /// While it waits, it calls `onPeriod` after each `period`.
  Status runOnAll(const Task &task, std::chrono::duration<double> period = {},
                  const std::function<void()> &onPeriod = {});

private:
  void serve(size_t index);
  void stop();

  std::vector<int64_t> positions;
  FailureHandler onFailure;
  std::mutex mutex;
  std::condition_variable taskPosted, taskDone;
  const Task *currentTask = nullptr;
  int64_t tasksPosted = 0, busyThreads = 0;
  bool isStopping = false;
  Status outcome = ok();
  std::vector<std::thread> threads;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_DEVICETHREADS_H
