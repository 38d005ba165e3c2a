//===- Capture.h - Work that is kept for a graph ----------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_MACHINE_CAPTURE_H
#define SHARDFIT_STANDIN_MACHINE_CAPTURE_H

#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <vector>

namespace shardfit::standin {

struct StreamHandle;

struct GraphNode {
  /// Which of the captured streams it came from; 0 for the origin.
  size_t lane = 0;
  /// Earlier nodes that it depends on.
  std::set<size_t> after;
  /// Enqueues the work on the stream that replays its lane.
  std::function<void(const std::shared_ptr<StreamHandle> &)> enqueue;
};

/// From `cuStreamBeginCapture` until the last event recorded in it is gone.
struct Capture {
  std::thread::id thread = std::this_thread::get_id();
  bool isRelaxed = false, isGlobal = false;
  /// Any error on the capturing thread spoils it.
  bool isOpen = true, isSpoiled = false;
  /// The origin, and then the streams that have joined.
  std::vector<std::weak_ptr<StreamHandle>> lanes;
  std::vector<GraphNode> nodes;
};

/// A place in a capture: the nodes that the next work would depend on.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::set<size_t> frontier;
};

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_MACHINE_CAPTURE_H
