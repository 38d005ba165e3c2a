//===- Watchdog.h - Waits that always end -----------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_WATCHDOG_H
#define SHARDFIT_LIB_RUNTIME_CUDA_WATCHDOG_H

#include "shardfit/Runtime/Failure.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace shardfit::runtime {

/// After an error on one rank, a stream of another may never finish. So the
/// back end never blocks in the driver: it polls.
class Watchdog {
public:
  explicit Watchdog(double deadlineSeconds) : deadline(deadlineSeconds) {}

  void abort() { aborted = true; }
  bool isAborted() const { return aborted; }

  template <typename Predicate>
  void waitUntil(const Predicate &isDone, std::string_view awaited) const {
    using namespace std::chrono_literals;
    auto start = std::chrono::steady_clock::now();
    while (!isDone()) {
      require(!aborted, "another device failed");
      auto waited = std::chrono::steady_clock::now() - start;
      require(waited < deadline, "gave up waiting for ", awaited, " after ",
              deadline.count(), " s");
      if (waited < 1ms)
        std::this_thread::yield();
      else
        std::this_thread::sleep_for(50us);
    }
  }

private:
  std::chrono::duration<double> deadline;
  std::atomic<bool> aborted = false;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_WATCHDOG_H
