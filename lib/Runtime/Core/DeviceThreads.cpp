//===- DeviceThreads.cpp - A host thread for each device ------------------===//

#include "DeviceThreads.h"

#include "shardfit/Runtime/Failure.h"

using namespace shardfit;
using namespace shardfit::runtime;

DeviceThreads::DeviceThreads(int64_t deviceCount, Backend &backend)
    : backend(backend) {
  try {
    for (int64_t position = 0; position < deviceCount; ++position)
      threads.emplace_back([this, position] { serve(position); });
  } catch (const std::exception &failure) {
    stop();
    fail("cannot start a thread for each of ", deviceCount,
         " devices: ", failure.what());
  }
}

void DeviceThreads::stop() {
  {
    std::scoped_lock lock(mutex);
    isStopping = true;
  }
  taskPosted.notify_all();
  for (std::thread &thread : threads)
    thread.join();
}

Status DeviceThreads::runOnAll(const Task &task) {
  std::unique_lock lock(mutex);
  currentTask = &task;
  outcome = ok();
  busyThreads = std::ssize(threads);
  ++tasksPosted;
  taskPosted.notify_all();
  taskDone.wait(lock, [&] { return busyThreads == 0; });
  return outcome;
}

void DeviceThreads::serve(int64_t position) {
  std::unique_lock lock(mutex);
  for (int64_t tasksDone = 0;; ++tasksDone) {
    taskPosted.wait(lock,
                    [&] { return isStopping || tasksPosted > tasksDone; });
    if (isStopping)
      return;
    lock.unlock();
    Status status = catchFailure([&] { (*currentTask)(position); });
    lock.lock();
    if (!status && outcome) {
      outcome =
          Error{concat("device ", position, ": ", status.error().message)};
      backend.abort();
    }
    if (--busyThreads == 0)
      taskDone.notify_one();
  }
}
