//===- DriverGraphs.cpp - Captures streams, and replays them --------------===//

#include "Libraries/Driver.h"
#include "Machine/Settings.h"

using namespace shardfit::standin;

namespace {

struct Graph {
  std::shared_ptr<Context> context;
  size_t laneCount = 0;
  std::vector<GraphNode> nodes;
};

struct Executable {
  Graph graph;
  /// Streams of its own, so that only the graph's edges order its nodes.
  std::vector<std::shared_ptr<StreamHandle>> lanes;
  std::optional<Mark> latestLaunch;
};

/// Whether the origin has waited for every node.
bool isJoined(const std::vector<GraphNode> &nodes,
              const std::set<size_t> &frontier) {
  std::vector<bool> isAwaited(nodes.size());
  for (size_t node : frontier)
    isAwaited[node] = true;
  for (size_t node = nodes.size(); node-- > 0;) {
    if (!isAwaited[node])
      return false;
    for (size_t earlier : nodes[node].after)
      isAwaited[earlier] = true;
  }
  return true;
}

std::shared_ptr<StreamHandle>
findStreamFor(Machine &machine, const Executable &executable, CUstream handle) {
  auto stream = machine.currentStream(handle);
  require(stream->context == executable.graph.context,
          "the graph belongs to another context");
  if (stream->isCapturing())
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph cannot be captured");
  return stream;
}

} // namespace

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return driverCall(__func__, [&](Machine &machine) {
    auto stream = machine.currentStream(handle);
    if (stream->isCapturing())
      fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
    stream->captured = {std::make_shared<Capture>(
        Capture{.isRelaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED,
                .isGlobal = mode == CU_STREAM_CAPTURE_MODE_GLOBAL,
                .lanes = {stream}})};
    stream->lane = 0;
    machine.openCaptures.push_back(stream->captured.capture);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  return cleanupCall(__func__, [&](Machine &machine) {
    output(graph) = nullptr;
    auto stream = machine.find<StreamHandle>(handle);
    auto [capture, frontier] = stream->captured;
    if (!capture)
      fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    if (stream->lane != 0)
      fail(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
           "a capture must end on the stream that began it");
    if (!capture->isRelaxed && capture->thread != std::this_thread::get_id())
      fail(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
           "a capture must end on the thread that began it");

    capture->isOpen = false;
    std::erase(machine.openCaptures, capture);
    for (const std::weak_ptr<StreamHandle> &lane : capture->lanes)
      if (auto member = lane.lock())
        member->captured = {};
    std::vector<GraphNode> nodes = std::move(capture->nodes);
    if (capture->isSpoiled)
      fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
           "an earlier error has spoiled the capture");
    if (!isJoined(nodes, frontier))
      fail(CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
           "a stream that joined the capture has work that the origin does not "
           "wait for");
    *graph = machine.addHandle<CUgraph>(std::make_shared<Graph>(
        Graph{stream->context, capture->lanes.size(), std::move(nodes)}));
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return cleanupCall(
      __func__, [&](Machine &machine) { machine.removeHandle<Graph>(graph); });
}

CUresult cuGraphInstantiate(CUgraphExec *handle, CUgraph graph,
                            unsigned long long flags) {
  return driverCall(__func__, [&](Machine &machine) {
    require(flags == 0, "unsupported flags ", flags);
    Executable executable{*machine.find<Graph>(graph)};
    if (std::ssize(executable.graph.nodes) > settings::graphNodes.get())
      fail(CUDA_ERROR_OUT_OF_MEMORY, "no room for a graph of ",
           executable.graph.nodes.size(), " nodes");
    const std::shared_ptr<Context> &context = executable.graph.context;
    while (executable.lanes.size() < executable.graph.laneCount)
      executable.lanes.push_back(std::make_shared<StreamHandle>(
          StreamHandle{context, machine.scheduler.addStream(context->device)}));
    output(handle) = machine.addHandle<CUgraphExec>(
        std::make_shared<Executable>(std::move(executable)));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  return cleanupCall(__func__, [&](Machine &machine) {
    machine.removeHandle<Executable>(handle);
  });
}

CUresult cuGraphUpload(CUgraphExec handle, CUstream stream) {
  return driverCall(__func__, [&](Machine &machine) {
    findStreamFor(machine, *machine.find<Executable>(handle), stream);
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream streamHandle) {
  return driverCall(__func__, [&](Machine &machine) {
    Executable &executable = *machine.find<Executable>(handle);
    size_t stream = findStreamFor(machine, executable, streamHandle)->index;
    Scheduler &scheduler = machine.scheduler;
    if (executable.latestLaunch)
      scheduler.enqueueWait(stream, *executable.latestLaunch);
    for (const auto &lane : executable.lanes)
      scheduler.enqueueWait(lane->index, scheduler.mark(stream));
    std::vector<Mark> ends;
    for (const GraphNode &node : executable.graph.nodes) {
      const std::shared_ptr<StreamHandle> &lane = executable.lanes[node.lane];
      for (size_t earlier : node.after)
        if (executable.graph.nodes[earlier].lane != node.lane)
          scheduler.enqueueWait(lane->index, ends[earlier]);
      node.enqueue(lane);
      ends.push_back(scheduler.mark(lane->index));
    }
    for (const auto &lane : executable.lanes)
      scheduler.enqueueWait(stream, scheduler.mark(lane->index));
    executable.latestLaunch = scheduler.mark(stream);
  });
}
