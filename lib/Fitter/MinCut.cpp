//===- MinCut.cpp - The cheapest cut of a network -------------------------===//

#include "MinCut.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

using namespace shardfit;

/// Far below any time that matters, and above the rounding of sums of times.
static constexpr double noRoom = 1e-16;

void MinCut::addEdge(int from, int to, double capacity) {
  outgoing[from].push_back(static_cast<int>(edges.size()));
  edges.push_back({to, capacity});
  outgoing[to].push_back(static_cast<int>(edges.size()));
  edges.push_back({from, 0});
}

bool MinCut::findLevels() {
  levels.assign(outgoing.size(), -1);
  nextEdges.assign(outgoing.size(), 0);
  levels[source] = 0;
  std::vector<int> queue{source};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (int index : outgoing[queue[next]]) {
      const Edge &edge = edges[index];
      if (edge.room <= noRoom || levels[edge.to] >= 0)
        continue;
      levels[edge.to] = levels[queue[next]] + 1;
      queue.push_back(edge.to);
    }
  }
  return levels[sink] >= 0;
}

/// Fills one path that rises a level at each step.
bool MinCut::augment() {
  std::vector<int> path;
  for (int node = source; node != sink;) {
    if (nextEdges[node] == outgoing[node].size()) {
      if (path.empty())
        return false;
      node = edges[path.back() ^ 1].to;
      path.pop_back();
      ++nextEdges[node];
      continue;
    }
    int index = outgoing[node][nextEdges[node]];
    const Edge &edge = edges[index];
    if (edge.room > noRoom && levels[edge.to] == levels[node] + 1) {
      path.push_back(index);
      node = edge.to;
    } else {
      ++nextEdges[node];
    }
  }
  double flow = HUGE_VAL;
  for (int index : path)
    flow = std::min(flow, edges[index].room);
  if (std::isinf(flow))
    throw std::logic_error("every cut is infinite");
  for (int index : path) {
    edges[index].room -= flow;
    edges[index ^ 1].room += flow;
  }
  return true;
}

std::vector<bool> MinCut::solve() {
  while (findLevels())
    while (augment()) {
    }
  std::vector<bool> isReached;
  isReached.reserve(levels.size());
  for (int level : levels)
    isReached.push_back(level >= 0);
  return isReached;
}
