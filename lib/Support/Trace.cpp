//===- Trace.cpp - Timelines that Perfetto reads --------------------------===//

#include "shardfit/Support/Trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

using namespace shardfit;
using Json = nlohmann::json;

static constexpr std::array<const char *, streamCount> streamNames = {
    "compute", "node", "network", "upload", "download", "host"};

/// Perfetto counts in nanoseconds, and drops a span that ends one too late.
static int64_t toNanoseconds(double seconds) {
  return std::isnan(seconds)
             ? 0
             : std::llround(std::clamp(seconds, 0.0, 1e9) * 1e9);
}

static double toMicroseconds(int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e3;
}

// Perfetto keeps process 0 for the kernel, and wants each thread's number to be
// unique among all processes and threads.
static int64_t processOf(int64_t device) {
  return device * (streamCount + 1) + 1;
}

static int64_t threadOf(const Trace::Span &span) {
  return processOf(span.device) + 1 + static_cast<int64_t>(span.stream);
}

static Json describeTrack(const char *what, int64_t process, int64_t thread,
                          Json arguments) {
  return {{"ph", "M"},
          {"name", what},
          {"pid", process},
          {"tid", thread},
          {"args", std::move(arguments)}};
}

static Json describeSpan(const Trace::Span &span, int64_t latestEnd) {
  int64_t start = toNanoseconds(span.start);
  int64_t end =
      std::clamp(toNanoseconds(span.start + span.seconds), start, latestEnd);
  Json arguments = Json::object();
  if (!span.location.empty())
    arguments["location"] = span.location;
  if (span.bytes != 0)
    arguments["bytes"] = span.bytes;
  return {{"ph", "X"},
          {"name", span.name},
          {"pid", processOf(span.device)},
          {"tid", threadOf(span)},
          {"ts", toMicroseconds(start)},
          {"dur", toMicroseconds(end - start)},
          {"args", std::move(arguments)}};
}

std::string shardfit::formatTraceJson(const Trace &trace) {
  std::string events;
  auto add = [&](const Json &event) {
    events += events.empty() ? "\n" : ",\n";
    events += event.dump(-1, ' ', /*ensure_ascii=*/true,
                         Json::error_handler_t::replace);
  };
  std::set<int64_t> devices;

  std::vector<const Trace::Span *> spans;
  for (const Trace::Span &span : trace.spans)
    spans.push_back(&span);
  std::ranges::sort(spans, {}, [](const Trace::Span *span) {
    return std::tuple(threadOf(*span), toNanoseconds(span->start), span);
  });
  for (size_t i = 0; i < spans.size(); ++i) {
    const Trace::Span &span = *spans[i];
    int64_t process = processOf(span.device), thread = threadOf(span);
    if (i == 0 || threadOf(*spans[i - 1]) != thread) {
      devices.insert(span.device);
      add(describeTrack(
          "thread_name", process, thread,
          {{"name", streamNames[static_cast<size_t>(span.stream)]}}));
    }
    bool isLast = i + 1 == spans.size() || threadOf(*spans[i + 1]) != thread;
    add(describeSpan(span,
                     isLast ? INT64_MAX : toNanoseconds(spans[i + 1]->start)));
  }

  // Samples of one moment keep their order.
  std::multimap<int64_t, Trace::MemorySample> samples;
  for (const Trace::MemorySample &sample : trace.memory)
    samples.emplace(toNanoseconds(sample.time), sample);
  for (const auto &[time, sample] : samples) {
    devices.insert(sample.device);
    add({{"ph", "C"},
         {"name", "device memory"},
         {"pid", processOf(sample.device)},
         {"ts", toMicroseconds(time)},
         {"args", {{"bytes", sample.bytes}}}});
  }

  std::string suffix = trace.label.empty() ? "" : " (" + trace.label + ")";
  for (int64_t device : devices)
    add(describeTrack("process_name", processOf(device), processOf(device),
                      {{"name", "device " + std::to_string(device) + suffix}}));
  return R"({"displayTimeUnit":"ns","traceEvents":[)" + events + "\n]}\n";
}
