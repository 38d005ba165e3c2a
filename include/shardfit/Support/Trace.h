//===- Trace.h - Timelines that Perfetto reads ------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_TRACE_H
#define SHARDFIT_SUPPORT_TRACE_H

#include "shardfit/Support/Stream.h"

#include <string>
#include <vector>

namespace shardfit {

/// A step, predicted or measured. Times are seconds from its start. Text may be
/// any bytes.
struct Trace {
  struct Span {
    int64_t device = 0;
    Stream stream = Stream::Compute;
    double start = 0, seconds = 0;
    std::string name;
    /// `file:line:column` in the program; may be empty.
    std::string location;
    /// What a transfer moves; 0 for other work.
    int64_t bytes = 0;
  };

  /// The device holds `bytes` from `time` until its next sample.
  struct MemorySample {
    int64_t device = 0;
    double time = 0;
    int64_t bytes = 0;
  };

  /// Follows each device's number in the name of its tracks: `predicted`.
  std::string label;
  /// Both in any order.
  std::vector<Span> spans;
  std::vector<MemorySample> memory;
};

/// Chrome's trace JSON, with a process for each device, a thread for each
/// stream that has spans, and a counter of each device's memory. A stream does
/// one thing at a time, so a span is cut short where the next one starts.
std::string formatTraceJson(const Trace &trace);

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_TRACE_H
