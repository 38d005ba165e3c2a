//===- OpGraph.h - How far the ops of a run may move ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_OPGRAPH_H
#define SHARDFIT_LIB_SOLVERS_OPGRAPH_H

#include "Timeline.h"

#include <array>

namespace shardfit {

/// The dependences inside each run of a timeline, and when transfers are due.
struct OpGraph {
  struct Edge {
    int to = 0;
    /// Otherwise only the order of issue matters.
    bool waitsForFinish = false;
  };

  struct Node {
    std::vector<Edge> successors;
    int predecessorCount = 0;
    /// The temporaries that the op touches, once each.
    std::vector<int> temporaries;
    /// It is off the compute stream, or only prepares arguments for ops that
    /// are, as a cast before a gather does.
    bool isPrefetchable = false;
    /// For such an op, the compute seconds into the run at which it must start
    /// so as to hold up nothing.
    double dueAt = 0;
  };

  /// By position.
  std::vector<Node> nodes;
  /// By buffer: what it takes of the device arena.
  std::vector<int64_t> deviceBytes;
  /// By run and stream: the most bytes to fetch ahead, and the most to keep
  /// for transfers that have not finished.
  std::vector<std::array<int64_t, streamCount>> windows;
};

OpGraph buildOpGraph(const StreamProgram &program, const Timeline &timeline);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_OPGRAPH_H
