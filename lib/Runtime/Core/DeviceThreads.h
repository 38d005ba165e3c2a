//===- DeviceThreads.h - A host thread for each device ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_DEVICETHREADS_H
#define SHARDFIT_LIB_RUNTIME_CORE_DEVICETHREADS_H

#include "shardfit/Runtime/Core/Device.h"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace shardfit::runtime {

class DeviceThreads {
public:
  using Task = std::function<void(int64_t position)>;

  DeviceThreads(int64_t deviceCount, Backend &backend);
  ~DeviceThreads() { stop(); }
  DeviceThreads(const DeviceThreads &) = delete;
  DeviceThreads &operator=(const DeviceThreads &) = delete;

  /// Runs `task` on every thread and waits for all. The first to throw aborts
  /// the back end, which frees the others, and its message is returned.
  Status runOnAll(const Task &task);

private:
  void serve(int64_t position);
  void stop();

  Backend &backend;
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
