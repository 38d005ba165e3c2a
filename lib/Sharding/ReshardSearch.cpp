//===- ReshardSearch.cpp - A* over layouts --------------------------------===//
//
// An exchange joins almost any two layouts and is slow to measure, so it enters
// the queue at a lower bound and is measured only if it comes to the front.
//
//===----------------------------------------------------------------------===//

#include "ReshardSearch.h"

#include "ReshardBounds.h"
#include "ReshardWaypoints.h"

#include <algorithm>
#include <queue>
#include <tuple>

using namespace shardfit;
using namespace shardfit::detail;

namespace {
struct Cost {
  double seconds = 0;
  int64_t bytes = 0;
  int steps = 0, exchanges = 0;

  Cost after(StepPrice price, int moreSteps, int moreExchanges = 0) const {
    return {seconds + price.seconds, bytes + price.bytes, steps + moreSteps,
            exchanges + moreExchanges};
  }
};

/// Costs, in the order of preference.
using Rank = std::tuple<int64_t, float, int64_t, int, int>;

struct Node {
  Layout layout;
  StepPrice leastRemaining;
  bool isEven = false;

  /// The best known way here.
  std::optional<Cost> cost;
  size_t parent = 0;
  ReshardKind kind = ReshardKind::Slice;
  StepPrice price;
};

/// A node to expand, or an exchange to measure.
struct Task {
  /// Of the best whole path that it could lead to.
  Rank rank;
  size_t node;
  std::optional<size_t> exchangeTarget;

  bool operator<(const Task &other) const { return rank > other.rank; }
};

class Search {
public:
  Search(const StepPricer &pricer, const Layout &from, const Layout &to);
  std::vector<ReshardStep> run();

private:
  static constexpr size_t start = 0, goal = 1;

  Rank rankOf(const Cost &cost) const;
  Rank outlook(const Cost &cost, size_t node) const;
  bool beatsBestPath(const Rank &rank) const;
  bool isWorthwhile(const Cost &cost, size_t node) const;
  void tryStep(size_t source, size_t target, ReshardKind kind);
  void consider(size_t source, size_t target);

  const StepPricer &pricer;
  bool bytesRankFirst;
  std::vector<Node> nodes;
  std::priority_queue<Task> tasks;
};
} // namespace

Search::Search(const StepPricer &pricer, const Layout &from, const Layout &to)
    : pricer(pricer),
      bytesRankFirst(pricer.hardware.kernelLatencySeconds == 0 &&
                     pricer.hardware.linkLatencySeconds == 0) {
  std::vector<Layout> layouts = waypointsBetween(pricer.shape, from, to);
  nodes.reserve(layouts.size());
  for (Layout &layout : layouts) {
    bool isEven = true;
    for (size_t i = 0; i < pricer.shape.size(); ++i)
      isEven &= pricer.shape[i] % sizeOf(layout.dims[i]) == 0;
    StepPrice least = leastPathPrice(pricer, layout, to);
    nodes.push_back({std::move(layout), least, isEven});
  }
}

Rank Search::rankOf(const Cost &cost) const {
  // Single precision makes a tie of sums that differ by rounding alone.
  return {bytesRankFirst ? cost.bytes : 0, static_cast<float>(cost.seconds),
          cost.bytes, cost.steps, cost.exchanges};
}

Rank Search::outlook(const Cost &cost, size_t node) const {
  return rankOf(cost.after(nodes[node].leastRemaining, node == goal ? 0 : 1));
}

bool Search::beatsBestPath(const Rank &rank) const {
  return !nodes[goal].cost || rank < rankOf(*nodes[goal].cost);
}

bool Search::isWorthwhile(const Cost &cost, size_t node) const {
  const std::optional<Cost> &known = nodes[node].cost;
  return (!known || rankOf(cost) < rankOf(*known)) &&
         beatsBestPath(outlook(cost, node));
}

void Search::tryStep(size_t source, size_t target, ReshardKind kind) {
  Node &node = nodes[target];
  StepPrice price = pricer.price(kind, nodes[source].layout, node.layout);
  Cost cost =
      nodes[source].cost->after(price, 1, kind == ReshardKind::Exchange);
  if (!isWorthwhile(cost, target))
    return;
  node.cost = cost;
  node.parent = source;
  node.kind = kind;
  node.price = price;
  tasks.push({outlook(cost, target), target});
}

void Search::consider(size_t source, size_t target) {
  const Node &from = nodes[source], &to = nodes[target];
  if (!isWorthwhile(from.cost->after({}, 1), target))
    return;
  if (auto kind = directStep(pricer.shape, from.layout, to.layout)) {
    tryStep(source, target, *kind);
    // An exchange gains on the step only by leaving padding behind.
    if (from.isEven && to.isEven)
      return;
  }
  if (!haveSamePartials(from.layout, to.layout))
    return;
  Cost least = from.cost->after(
      leastExchangePrice(pricer, from.layout, to.layout), 1, 1);
  if (isWorthwhile(least, target))
    tasks.push({outlook(least, target), source, target});
}

std::vector<ReshardStep> Search::run() {
  nodes[start].cost = Cost();
  tasks.push({outlook(Cost(), start), start});
  while (!tasks.empty() && beatsBestPath(tasks.top().rank)) {
    Task task = tasks.top();
    tasks.pop();
    size_t node = task.exchangeTarget.value_or(task.node);
    const std::optional<Cost> &known = nodes[node].cost;
    if (known && outlook(*known, node) < task.rank)
      continue;
    if (task.exchangeTarget) {
      tryStep(task.node, node, ReshardKind::Exchange);
      continue;
    }
    for (size_t target = goal; target < nodes.size(); ++target)
      if (target != node)
        consider(node, target);
  }

  std::vector<ReshardStep> steps;
  for (size_t i = goal; i != start; i = nodes[i].parent)
    steps.push_back({nodes[i].kind, nodes[i].layout, nodes[i].price.bytes,
                     nodes[i].price.seconds});
  std::ranges::reverse(steps);
  return steps;
}

std::vector<ReshardStep> detail::searchReshard(const StepPricer &pricer,
                                               const Layout &from,
                                               const Layout &to) {
  return Search(pricer, from, to).run();
}
