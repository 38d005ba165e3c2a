//===- MinCut.h - The cheapest cut of a network -----------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_MINCUT_H
#define SHARDFIT_LIB_FITTER_MINCUT_H

#include <vector>

namespace shardfit {

/// By Dinic's algorithm. Capacities may be infinite, if some cut is finite.
class MinCut {
public:
  static constexpr int source = 0, sink = 1;

  explicit MinCut(int nodeCount) : outgoing(nodeCount) {}

  void addEdge(int from, int to, double capacity);
  /// Whether each node is on the source's side, which is as small as can be.
  std::vector<bool> solve();

private:
  /// Edge i ^ 1 is the reverse of edge i.
  struct Edge {
    int to = 0;
    double room = 0;
  };

  bool findLevels();
  bool augment();

  std::vector<Edge> edges;
  std::vector<std::vector<int>> outgoing;
  std::vector<int> levels;
  std::vector<unsigned> nextEdges;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_MINCUT_H
