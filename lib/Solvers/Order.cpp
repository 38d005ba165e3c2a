//===- Order.cpp - An order of tasks that holds little memory -------------===//

#include "shardfit/Solvers/Order.h"

#include "GreedyOrder.h"
#include "StorageLoads.h"

#include <algorithm>
#include <numeric>

using namespace shardfit;

namespace {
/// Lower is better, field by field.
struct Score {
  int64_t peakBytes = 0;
  int64_t copyCount = 0;
  /// Low loads away from the peak leave room to start transfers early.
  double totalLoad = 0;

  auto operator<=>(const Score &) const = default;
};

class BestOrder {
public:
  explicit BestOrder(const TaskGraph &graph)
      : graph(graph), tasks(graph.tasks.size()) {
    std::iota(tasks.begin(), tasks.end(), 0);
    score = measure(tasks);
  }

  /// Returns whether `order` is the best so far.
  bool consider(const std::vector<int> &order) {
    if (order == tasks)
      return false;
    Score candidate = measure(order);
    if (candidate >= score)
      return false;
    score = candidate;
    tasks = order;
    return true;
  }

  const std::vector<int> &get() const { return tasks; }

private:
  Score measure(const std::vector<int> &order) const {
    StoragePlan plan = assignStorage(graph, order);
    Score result{.copyCount = std::ssize(plan.steps) - std::ssize(order)};
    for (int64_t load : computeLoads(graph, plan, Memory::Device)) {
      result.peakBytes = std::max(result.peakBytes, load);
      result.totalLoad += static_cast<double>(load);
    }
    return result;
  }

  const TaskGraph &graph;
  std::vector<int> tasks;
  Score score;
};
} // namespace

std::vector<int> shardfit::chooseOrder(const TaskGraph &graph) {
  BestOrder best(graph);
  Precedence precedence = findPrecedence(graph);
  best.consider(precedence.order);

  GreedyOptions options{.maxPostponed = 8};
  GreedyOrder eager = orderGreedily(graph, precedence, options);
  best.consider(eager.tasks);
  // An update that frees memory first needs more, so it is better left until
  // the peak has passed.
  for (int64_t ceiling : {eager.estimatedPeak - 1, int64_t{0}}) {
    options.ceiling = ceiling;
    best.consider(orderGreedily(graph, precedence, options).tasks);
  }
  best.consider(orderGreedily(graph, precedence, {.maxPostponed = 2}).tasks);
  return best.get();
}
