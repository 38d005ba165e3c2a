//===- DeviceThreads.cpp - A host thread for each device ------------------===//

#include "DeviceThreads.h"

#include "shardfit/Runtime/Failure.h"

using namespace shardfit;
using namespace shardfit::runtime;

DeviceThreads::DeviceThreads(std::vector<int64_t> positions,
                             FailureHandler onFailure)
    : positions(std::move(positions)), onFailure(std::move(onFailure)) {
  size_t deviceCount = this->positions.size();
  try {
    for (size_t index = 0; index < deviceCount; ++index)
      threads.emplace_back([this, index] { serve(index); });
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

Status DeviceThreads::runOnAll(const Task &task,
                               std::chrono::duration<double> period,
                               const std::function<void()> &onPeriod) {
  std::unique_lock lock(mutex);
  currentTask = &task;
  outcome = ok();
  busyThreads = std::ssize(threads);
  ++tasksPosted;
  taskPosted.notify_all();
  auto isDone = [&] { return busyThreads == 0; };
  while (onPeriod && !taskDone.wait_for(lock, period, isDone))
    onPeriod();
  taskDone.wait(lock, isDone);
  return outcome;
}

void DeviceThreads::serve(size_t index) {
  std::unique_lock lock(mutex);
  for (int64_t tasksDone = 0;; ++tasksDone) {
    taskPosted.wait(lock,
                    [&] { return isStopping || tasksPosted > tasksDone; });
    if (isStopping)
      return;
    lock.unlock();
    Status status = catchFailure([&] { (*currentTask)(index); });
    lock.lock();
    if (!status && outcome) {
      outcome = Error{
          concat("device ", positions[index], ": ", status.error().message)};
      onFailure(outcome.error().message);
    }
    if (--busyThreads == 0)
      taskDone.notify_one();
  }
}
