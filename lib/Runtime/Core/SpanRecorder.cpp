//===- SpanRecorder.cpp - The times of a step's calls ---------------------===//

#include "SpanRecorder.h"

#include <algorithm>

using namespace shardfit;
using namespace shardfit::runtime;
using Clock = std::chrono::steady_clock;

/// A long loop must not fill memory, or make a file that no viewer opens.
static constexpr size_t maxSpans = 100'000;

SpanRecorder::SpanRecorder(Device &device, Clock::time_point origin)
    : device(device) {
  device.startClock();
  clockStart = std::chrono::duration<double>(Clock::now() - origin).count();
}

void SpanRecorder::begin(const Call &call) {
  isFull = callsAndBytes.size() == maxSpans;
  if (isFull)
    return;
  callsAndBytes.emplace_back(call, 0);
  device.stamp(call.stream);
}

void SpanRecorder::end(int64_t bytesMoved) {
  if (isFull)
    return;
  callsAndBytes.back().second = bytesMoved;
  device.stamp(callsAndBytes.back().first.stream);
}

Trace SpanRecorder::finish(int64_t position, int64_t allocatedBytes) {
  std::vector<double> stamps = device.readStamps();
  Trace trace;
  // Live bytes follow the program's order, which the compute stream keeps and
  // the others run ahead of or behind.
  double reached = clockStart;
  for (size_t i = 0; i < callsAndBytes.size(); ++i) {
    const auto &[call, bytes] = callsAndBytes[i];
    double start = clockStart + stamps[2 * i];
    double end = clockStart + stamps[2 * i + 1];
    trace.spans.push_back({position, call.stream, start, end - start,
                           call.site ? call.site->name : call.kind,
                           call.site ? call.site->location : "", bytes});
    bool isCompute = call.stream == Stream::Compute;
    if (call.site)
      trace.memory.push_back(
          {position, isCompute ? start : reached, call.site->liveDeviceBytes});
    if (isCompute)
      reached = end;
  }
  if (trace.memory.empty())
    trace.memory.push_back({position, clockStart, allocatedBytes});
  if (isFull)
    trace.spans.push_back(
        {position, Stream::Compute, reached, 0, "later calls are not traced"});
  return trace;
}
