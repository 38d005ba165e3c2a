//===- HostTasks.cpp - Host code in a GPU's streams -----------------------===//

#include "HostTasks.h"

#include "shardfit/Runtime/Failure.h"

using namespace shardfit;
using namespace shardfit::runtime;

void HostTasks::enqueue(CUstream stream, std::function<void()> body,
                        bool isCaptured) {
  std::deque<Task> &tasks = isCaptured ? captured : ofStep;
  tasks.push_back({this, std::move(body)});
  const Driver &driver = Driver::get();
  driver.check(driver.cuLaunchHostFunc(stream, run, &tasks.back()),
               "start work on the host");
}

void HostTasks::run(void *task) {
  auto &[owner, body] = *static_cast<Task *>(task);
  std::scoped_lock lock(owner->mutex);
  if (owner->outcome)
    owner->outcome = catchFailure(body);
  owner->hasFailed = !owner->outcome;
}

void HostTasks::check() {
  if (!hasFailed)
    return;
  std::scoped_lock lock(mutex);
  unwrap(outcome);
}

void HostTasks::cancel() {
  std::scoped_lock lock(mutex);
  outcome = Error{"the device is closed"};
}
