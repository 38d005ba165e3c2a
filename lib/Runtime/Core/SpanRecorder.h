//===- SpanRecorder.h - The times of a step's calls -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_SPANRECORDER_H
#define SHARDFIT_LIB_RUNTIME_CORE_SPANRECORDER_H

#include "shardfit/Runtime/Core/Device.h"
#include "shardfit/Support/Trace.h"

#include <chrono>

namespace shardfit::runtime {

/// Puts stamps round the calls of one device's step.
class SpanRecorder {
public:
  struct Call {
    Stream stream;
    /// Null if the artifact names none.
    const SiteInfo *site;
    /// For a call with no site.
    const char *kind;
  };

  /// Times count from `origin`. The device's streams must be idle.
  SpanRecorder(Device &device, std::chrono::steady_clock::time_point origin);

  void begin(const Call &call);
  void end(int64_t bytesMoved);
  /// After the step has ended.
  Trace finish(int64_t position, int64_t allocatedBytes);

private:
  Device &device;
  double clockStart = 0;
  /// Each has two stamps.
  std::vector<std::pair<Call, int64_t>> callsAndBytes;
  bool isFull = false;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_SPANRECORDER_H
