//===- OpGraph.cpp - How far the ops of a run may move --------------------===//

#include "OpGraph.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

using namespace shardfit;

using Op = StreamProgram::Op;

/// How many of its largest transfers a stream may run ahead.
static constexpr int transfersAhead = 3;
/// Host state must stay mostly on the host even if it has only a few tensors.
static constexpr int hostWindowDivisor = 4;
/// Compute with a longer history than this is the model, not preparation.
static constexpr int maxPreparationDepth = 3;

static void addDependences(const Timeline &timeline, Timeline::Run run,
                           OpGraph &graph) {
  struct History {
    int writer = -1;
    std::vector<int> readers;
  };
  std::unordered_map<int, History> histories;
  int lastOrdered = -1, lastFence = -1;
  for (int position = run.begin; position < run.end; ++position) {
    const Op &op = *timeline.ops[position];
    auto follow = [&](int earlier, bool waitsForFinish) {
      if (earlier < 0 || earlier == position)
        return;
      graph.nodes[earlier].successors.push_back({position, waitsForFinish});
      ++graph.nodes[position].predecessorCount;
    };
    for (int buffer : op.reads) {
      History &history = histories[buffer];
      follow(history.writer, true);
      history.readers.push_back(position);
    }
    for (int buffer : op.writes) {
      History &history = histories[buffer];
      follow(history.writer, true);
      for (int reader : history.readers)
        follow(reader, true);
      history = {position, {}};
    }
    if (op.isOrdered)
      follow(std::exchange(lastOrdered, position), false);

    // Nothing says what an op without buffers depends on, so none passes it.
    follow(lastFence, false);
    if (op.reads.empty() && op.writes.empty()) {
      for (int earlier = std::max(run.begin, lastFence + 1); earlier < position;
           ++earlier)
        follow(earlier, false);
      lastFence = position;
    }
  }
}

static void markPrefetchable(const Timeline &timeline, Timeline::Run run,
                             OpGraph &graph) {
  std::vector<int> depths(run.end - run.begin);
  for (int position = run.begin; position < run.end; ++position)
    for (OpGraph::Edge edge : graph.nodes[position].successors)
      if (edge.waitsForFinish)
        depths[edge.to - run.begin] = std::max(
            depths[edge.to - run.begin], depths[position - run.begin] + 1);

  for (int position = run.end - 1; position >= run.begin; --position) {
    OpGraph::Node &node = graph.nodes[position];
    node.isPrefetchable = timeline.ops[position]->stream != Stream::Compute;
    if (depths[position - run.begin] <= maxPreparationDepth)
      for (OpGraph::Edge edge : node.successors)
        node.isPrefetchable |=
            edge.waitsForFinish && graph.nodes[edge.to].isPrefetchable;
  }
}

static void setDueTimes(const Timeline &timeline, Timeline::Run run,
                        OpGraph &graph) {
  double computeSeconds = 0;
  std::array<double, streamCount> longest{}, nextDue{};
  for (int position = run.begin; position < run.end; ++position) {
    const Op &op = *timeline.ops[position];
    auto stream = static_cast<size_t>(op.stream);
    graph.nodes[position].dueAt = computeSeconds;
    longest[stream] = std::max(longest[stream], op.seconds);
    if (op.stream == Stream::Compute)
      computeSeconds += op.seconds;
  }

  nextDue.fill(computeSeconds);
  for (int position = run.end - 1; position >= run.begin; --position) {
    OpGraph::Node &node = graph.nodes[position];
    if (!node.isPrefetchable)
      continue;
    const Op &op = *timeline.ops[position];
    double neededAt = computeSeconds;
    for (OpGraph::Edge edge : node.successors)
      if (edge.waitsForFinish)
        neededAt = std::min(neededAt, graph.nodes[edge.to].dueAt);
    if (op.stream == Stream::Compute) {
      node.dueAt = std::min(node.dueAt, neededAt - op.seconds);
      continue;
    }
    // A busy stream starts sooner, but a backlog that could never be hidden
    // must not pull its transfers to the start of the step.
    auto stream = static_cast<size_t>(op.stream);
    double earliest = neededAt - transfersAhead * longest[stream];
    node.dueAt = nextDue[stream] =
        std::clamp(nextDue[stream], earliest, neededAt) - op.seconds;
  }
}

static std::array<int64_t, streamCount> chooseWindows(const Timeline &timeline,
                                                      Timeline::Run run,
                                                      const OpGraph &graph) {
  std::array<int64_t, streamCount> largest{}, total{}, windows{};
  for (int position = run.begin; position < run.end; ++position) {
    if (!graph.nodes[position].isPrefetchable)
      continue;
    int64_t bytes = 0;
    for (int buffer : graph.nodes[position].temporaries)
      bytes += graph.deviceBytes[buffer];
    auto stream = static_cast<size_t>(timeline.ops[position]->stream);
    largest[stream] = std::max(largest[stream], bytes);
    total[stream] += bytes;
  }
  for (int stream = 0; stream < streamCount; ++stream)
    windows[stream] = transfersAhead * largest[stream];
  for (Stream host : {Stream::Upload, Stream::Download}) {
    auto stream = static_cast<size_t>(host);
    windows[stream] = std::clamp(total[stream] / hostWindowDivisor,
                                 largest[stream], windows[stream]);
  }
  return windows;
}

OpGraph shardfit::buildOpGraph(const StreamProgram &program,
                               const Timeline &timeline) {
  OpGraph graph;
  graph.nodes.resize(timeline.ops.size());
  for (const Allocation &life : selectLives(program, timeline, Memory::Device))
    graph.deviceBytes.push_back(life.bytes);

  std::vector<int> lastListedAt(program.buffers.size(), -1);
  for (Timeline::Run run : timeline.runs) {
    for (int position = run.begin; position < run.end; ++position)
      forEachBuffer(*timeline.ops[position], [&](int buffer) {
        if (program.buffers[buffer].temporary &&
            std::exchange(lastListedAt[buffer], position) != position)
          graph.nodes[position].temporaries.push_back(buffer);
      });
    addDependences(timeline, run, graph);
    markPrefetchable(timeline, run, graph);
    setDueTimes(timeline, run, graph);
    graph.windows.push_back(chooseWindows(timeline, run, graph));
  }
  return graph;
}
