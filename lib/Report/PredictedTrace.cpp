//===- PredictedTrace.cpp - A plan in the form of a trace -----------------===//

#include "shardfit/Report/Plan.h"
#include "shardfit/Support/Trace.h"

#include <map>

using namespace shardfit;

/// Every device runs the same schedule, so one stands for all.
std::string shardfit::formatPredictedTrace(const Plan &plan) {
  Trace trace{.label = "predicted"};
  for (const Profile::Span &span : plan.profile.spans)
    trace.spans.push_back({0, span.stream, span.start, span.seconds, span.name,
                           span.location, span.bytes});
  std::map<double, int64_t> changes;
  for (const Profile::Buffer &buffer : plan.profile.buffers) {
    changes[buffer.from] += buffer.bytes;
    changes[buffer.until] -= buffer.bytes;
  }
  int64_t bytes = 0;
  for (auto [time, change] : changes)
    trace.memory.push_back({0, time, bytes += change});
  return formatTraceJson(trace);
}
