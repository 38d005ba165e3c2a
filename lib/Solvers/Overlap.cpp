//===- Overlap.cpp - Hides transfers behind compute -----------------------===//

#include "Overlap.h"

#include "RangeMax.h"

#include <algorithm>
#include <queue>
#include <set>
#include <utility>

using namespace shardfit;

/// How many ready ops, and how far ahead, may fill a wait for a transfer.
static constexpr int maxFillers = 32;
static constexpr int maxFillerDistance = 512;

namespace {
/// The first op not yet issued is the head. Another op may pass it only if all
/// the rest would still fit in their old order, so the head can always go.
class OverlapPlanner {
public:
  OverlapPlanner(const Timeline &timeline, const OpGraph &graph,
                 std::span<const int64_t> loads, int64_t budget);
  OverlapPlan plan() &&;

private:
  struct BufferState {
    bool isLive = false;
    /// In the run in which its life ends.
    int usersLeft = 0;
    /// The last of its transfers to finish.
    double busyUntil = 0;
    int busyStream = 0;
    /// The stream that fetched it, until something else uses it.
    int fetchedBy = -1;
  };
  /// When a dead buffer's last transfer finishes, and the buffer.
  using Hold = std::pair<double, int>;
  struct StreamState {
    double freeAt = 0;
    int64_t fetchedBytes = 0, heldBytes = 0;
    std::priority_queue<Hold, std::vector<Hold>, std::greater<>> holds;
    std::set<int> prefetchable;
  };

  int getStream(int position) const {
    return static_cast<int>(timeline.ops[position]->stream);
  }
  double getClock() const { return streams.front().freeAt; }
  bool beginsInRun(int buffer) const {
    return timeline.lives[buffer].first >= run.begin;
  }
  int64_t countNewBytes(int position) const;
  double findStart(int position) const;
  bool canPassHead(int position) const;
  int chooseCompute() const;
  int choosePrefetch(double horizon) const;

  void release(int buffer);
  void releaseOldest(StreamState &stream);
  void makeRoom(int position);
  void useBuffers(int position, double finish);
  void makeReady(int position);
  void issue(int position);
  void planRun();

  const Timeline &timeline;
  const OpGraph &graph;
  std::span<const int64_t> loads;
  int64_t budget;
  /// The loads that the ops from the head on would have in their old order.
  RangeMax futureLoads;
  std::vector<BufferState> buffers;
  // By position.
  std::vector<int> predecessorsLeft;
  std::vector<double> inputsReadyAt;
  std::vector<bool> isIssued;
  OverlapPlan result;

  Timeline::Run run;
  std::array<int64_t, streamCount> windows{};
  std::array<StreamState, streamCount> streams;
  std::set<int> readyCompute;
  int head = 0, nextPosition = 0;
  int64_t liveBytes = 0;
  double computeSeconds = 0;
  /// Bytes that were released early are in use until this time.
  double reusableAt = 0;
};
} // namespace

OverlapPlanner::OverlapPlanner(const Timeline &timeline, const OpGraph &graph,
                               std::span<const int64_t> loads, int64_t budget)
    : timeline(timeline), graph(graph), loads(loads), budget(budget),
      futureLoads(loads), buffers(timeline.lives.size()),
      inputsReadyAt(graph.nodes.size()), isIssued(graph.nodes.size()),
      result{timeline} {
  for (const OpGraph::Node &node : graph.nodes)
    predecessorsLeft.push_back(node.predecessorCount);
}

int64_t OverlapPlanner::countNewBytes(int position) const {
  int64_t bytes = 0;
  for (int buffer : graph.nodes[position].temporaries)
    if (beginsInRun(buffer) && !buffers[buffer].isLive)
      bytes += graph.deviceBytes[buffer];
  return bytes;
}

/// No op starts before the compute that is issued ahead of it has finished,
/// since it may take over that compute's bytes.
double OverlapPlanner::findStart(int position) const {
  return std::max({getClock(), streams[getStream(position)].freeAt,
                   inputsReadyAt[position],
                   countNewBytes(position) > 0 ? reusableAt : 0});
}

bool OverlapPlanner::canPassHead(int position) const {
  int64_t bytes = countNewBytes(position);
  return bytes == 0 ||
         std::max(liveBytes, futureLoads.max(head, position - 1)) + bytes <=
             budget;
}

/// The head, or else the earliest op that would leave the stream less idle.
int OverlapPlanner::chooseCompute() const {
  int best = head, tried = 0;
  double bestStart = findStart(head);
  for (int position : readyCompute) {
    if (bestStart <= getClock() || ++tried > maxFillers ||
        position > head + maxFillerDistance)
      break;
    double start = findStart(position);
    if (start < bestStart && canPassHead(position)) {
      best = position;
      bestStart = start;
    }
  }
  return best;
}

/// An op that would be late if it started after `horizon`, or -1.
int OverlapPlanner::choosePrefetch(double horizon) const {
  int best = -1;
  for (int index = 0; index < streamCount; ++index) {
    const StreamState &stream = streams[index];
    if (stream.prefetchable.empty())
      continue;
    int position = *stream.prefetchable.begin();
    int64_t bytes = countNewBytes(position);
    bool isCompute = timeline.ops[position]->stream == Stream::Compute;
    // A transfer that allocates nothing can only free memory by going early.
    bool isDue =
        graph.nodes[position].dueAt < horizon || (bytes == 0 && !isCompute);
    if (!isDue || (isCompute && findStart(position) > getClock()) ||
        (bytes > 0 && stream.fetchedBytes + bytes > windows[index]))
      continue;
    if ((best < 0 || position < best) && canPassHead(position))
      best = position;
  }
  return best;
}

void OverlapPlanner::release(int buffer) {
  liveBytes -= graph.deviceBytes[buffer];
  result.timeline.lives[buffer].last = nextPosition - 1;
}

void OverlapPlanner::releaseOldest(StreamState &stream) {
  auto [finish, buffer] = stream.holds.top();
  stream.holds.pop();
  stream.heldBytes -= graph.deviceBytes[buffer];
  reusableAt = std::max(reusableAt, finish);
  release(buffer);
}

void OverlapPlanner::makeRoom(int position) {
  int64_t bytes = countNewBytes(position);
  bool isCompute = timeline.ops[position]->stream == Stream::Compute;
  for (int index = 0; index < streamCount; ++index)
    while (bytes > 0 && streams[index].heldBytes > windows[index])
      releaseOldest(streams[index]);

  while (true) {
    StreamState *oldest = nullptr;
    for (StreamState &stream : streams)
      if (!stream.holds.empty() &&
          (oldest == nullptr || stream.holds.top() < oldest->holds.top()))
        oldest = &stream;
    double now = isCompute ? findStart(position) : getClock();
    if (oldest == nullptr ||
        (oldest->holds.top().first > now && liveBytes + bytes <= budget))
      return;
    releaseOldest(*oldest);
  }
}

void OverlapPlanner::useBuffers(int position, double finish) {
  const OpGraph::Node &node = graph.nodes[position];
  int stream = getStream(position);
  liveBytes += countNewBytes(position);
  result.peakBytes = std::max(result.peakBytes, liveBytes);

  for (int buffer : node.temporaries) {
    BufferState &state = buffers[buffer];
    const Allocation &life = timeline.lives[buffer];
    int64_t bytes = graph.deviceBytes[buffer];
    if (beginsInRun(buffer) && !state.isLive) {
      state.isLive = true;
      result.timeline.lives[buffer].first = nextPosition - 1;
      futureLoads.add(head, life.first - 1, bytes);
      if (node.isPrefetchable && life.last != position) {
        state.fetchedBy = stream;
        streams[stream].fetchedBytes += bytes;
      }
    } else if (state.fetchedBy >= 0) {
      streams[std::exchange(state.fetchedBy, -1)].fetchedBytes -= bytes;
    }
    if (finish > state.busyUntil) {
      state.busyUntil = finish;
      state.busyStream = stream;
    }
    if (life.last >= run.end || --state.usersLeft > 0)
      continue;

    if (life.last != head)
      futureLoads.add(head, life.last, -bytes);
    if (state.busyUntil <= getClock()) {
      release(buffer);
      continue;
    }
    streams[state.busyStream].holds.emplace(state.busyUntil, buffer);
    streams[state.busyStream].heldBytes += bytes;
  }
}

void OverlapPlanner::makeReady(int position) {
  if (timeline.ops[position]->stream == Stream::Compute)
    readyCompute.insert(position);
  if (graph.nodes[position].isPrefetchable)
    streams[getStream(position)].prefetchable.insert(position);
}

void OverlapPlanner::issue(int position) {
  const StreamProgram::Op &op = *timeline.ops[position];
  makeRoom(position);
  double finish = findStart(position) + op.seconds;
  StreamState &stream = streams[getStream(position)];
  stream.freeAt = finish;
  stream.prefetchable.erase(position);
  if (readyCompute.erase(position) > 0)
    computeSeconds += op.seconds;
  result.timeline.ops[nextPosition++] = &op;
  useBuffers(position, finish);

  for (OpGraph::Edge edge : graph.nodes[position].successors) {
    if (edge.waitsForFinish)
      inputsReadyAt[edge.to] = std::max(inputsReadyAt[edge.to], finish);
    if (--predecessorsLeft[edge.to] == 0)
      makeReady(edge.to);
  }
  isIssued[position] = true;
  while (head < run.end && isIssued[head])
    ++head;
}

void OverlapPlanner::planRun() {
  streams = {};
  head = nextPosition = run.begin;
  computeSeconds = reusableAt = 0;
  liveBytes = loads[head] - countNewBytes(head);
  for (int position = run.begin; position < run.end; ++position) {
    if (predecessorsLeft[position] == 0)
      makeReady(position);
    for (int buffer : graph.nodes[position].temporaries) {
      BufferState &state = buffers[buffer];
      state.busyUntil = 0;
      state.fetchedBy = -1;
      state.usersLeft += timeline.lives[buffer].last < run.end ? 1 : 0;
    }
  }

  while (head < run.end) {
    if (timeline.ops[head]->stream != Stream::Compute) {
      issue(head);
      continue;
    }
    int compute = chooseCompute();
    int prefetch =
        choosePrefetch(computeSeconds + timeline.ops[compute]->seconds);
    issue(prefetch >= 0 ? prefetch : compute);
  }

  double finish = 0;
  for (StreamState &stream : streams) {
    finish = std::max(finish, stream.freeAt);
    while (!stream.holds.empty())
      releaseOldest(stream);
  }
  result.seconds += run.repeats * finish;
}

OverlapPlan OverlapPlanner::plan() && {
  for (size_t index = 0; index < timeline.runs.size(); ++index) {
    run = timeline.runs[index];
    windows = graph.windows[index];
    planRun();
  }
  return std::move(result);
}

OverlapPlan shardfit::planOverlap(const Timeline &timeline,
                                  const OpGraph &graph,
                                  std::span<const int64_t> loads,
                                  int64_t budget) {
  return OverlapPlanner(timeline, graph, loads, budget).plan();
}
