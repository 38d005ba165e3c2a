//===- Order.cpp - An order of tasks that holds little memory -------------===//

#include "shardfit/Solvers/Order.h"

#include "GreedyOrder.h"
#include "StorageLoads.h"

#include <algorithm>
#include <numeric>

using namespace shardfit;

/// Tasks to measure while polishing, so only small graphs get many moves.
static constexpr int64_t polishWork = 100000;

namespace {
/// Lower is better, field by field.
struct Score {
  int64_t peakBytes = 0;
  int64_t copyCount = 0;
  /// Low loads away from the peak leave room to start transfers early.
  double totalLoad = 0;

  auto operator<=>(const Score &) const = default;
};

struct MeasuredOrder {
  std::vector<int> tasks;
  Score score;
  /// The position of the task at or just after the first peak.
  int peakPosition = 0;
};
} // namespace

static MeasuredOrder measure(const TaskGraph &graph, std::vector<int> tasks) {
  StoragePlan plan = assignStorage(graph, tasks);
  std::vector<int64_t> loads = computeLoads(graph, plan, Memory::Device);
  int taskCount = static_cast<int>(tasks.size()), position = 0;
  MeasuredOrder order{std::move(tasks),
                      {.copyCount = std::ssize(plan.steps) - taskCount}};
  for (size_t step = 0; step < loads.size(); ++step) {
    if (loads[step] > order.score.peakBytes) {
      order.score.peakBytes = loads[step];
      order.peakPosition = std::min(position, taskCount - 1);
    }
    order.score.totalLoad += static_cast<double>(loads[step]);
    position += plan.steps[step].task == TaskGraph::none ? 0 : 1;
  }
  return order;
}

static bool keepIfBetter(const TaskGraph &graph, std::vector<int> tasks,
                         MeasuredOrder &best) {
  if (tasks == best.tasks)
    return false;
  MeasuredOrder candidate = measure(graph, std::move(tasks));
  if (candidate.score >= best.score)
    return false;
  best = std::move(candidate);
  return true;
}

/// For each task, those that it depends on or that depend on it.
static std::vector<std::vector<int>>
findNeighbours(const TaskGraph &graph, const Precedence &precedence) {
  std::vector<std::vector<int>> neighbours(graph.tasks.size());
  for (int task = 0; task < std::ssize(graph.tasks); ++task) {
    std::vector<int> others = graph.tasks[task].after;
    for (int value : graph.tasks[task].writes)
      others.insert(others.end(), precedence.readers[value].begin(),
                    precedence.readers[value].end());
    for (int other : others) {
      neighbours[task].push_back(other);
      neighbours[other].push_back(task);
    }
  }
  return neighbours;
}

/// Moves the task at `from` just past position `to`, in either direction, with
/// the tasks on the way that are tied to it.
static std::vector<int>
moveTask(std::vector<int> tasks, int from, int to,
         const std::vector<std::vector<int>> &neighbours) {
  int direction = from < to ? 1 : -1, next = from;
  std::vector<bool> isTied(tasks.size());
  isTied[tasks[from]] = true;
  std::vector<int> moved;
  for (int position = from; position != to + direction; position += direction) {
    int task = tasks[position];
    if (!isTied[task]) {
      tasks[next] = task;
      next += direction;
      continue;
    }
    moved.push_back(task);
    for (int other : neighbours[task])
      isTied[other] = true;
  }
  for (int task : moved) {
    tasks[next] = task;
    next += direction;
  }
  return tasks;
}

/// Swaps the task at the peak with ever more distant ones while that helps.
/// Moves that only lower the total load are kept only on the way to a gain.
static void polish(const TaskGraph &graph, const Precedence &precedence,
                   MeasuredOrder &best) {
  std::vector<std::vector<int>> neighbours = findNeighbours(graph, precedence);
  int taskCount = static_cast<int>(graph.tasks.size());
  int64_t work = polishWork;
  MeasuredOrder current = best;
  auto tryMove = [&](int from, int to) {
    if (std::min(from, to) < 0 || std::max(from, to) >= taskCount)
      return false;
    work -= taskCount;
    return work > 0 &&
           keepIfBetter(graph, moveTask(current.tasks, from, to, neighbours),
                        current);
  };
  for (int distance = 1; distance < taskCount && work > 0; ++distance) {
    int peak = current.peakPosition;
    if (tryMove(peak - distance, peak) || tryMove(peak + distance, peak) ||
        tryMove(peak, peak - distance) || tryMove(peak, peak + distance))
      distance = 0;
    if (current.score.peakBytes < best.score.peakBytes ||
        current.score.copyCount < best.score.copyCount)
      best = current;
  }
}

std::vector<int> shardfit::chooseOrder(const TaskGraph &graph) {
  std::vector<int> authors(graph.tasks.size());
  std::iota(authors.begin(), authors.end(), 0);
  MeasuredOrder best = measure(graph, std::move(authors));
  Precedence precedence = findPrecedence(graph);
  keepIfBetter(graph, precedence.order, best);

  GreedyOptions options{.maxPostponed = 8};
  GreedyOrder eager = orderGreedily(graph, precedence, options);
  keepIfBetter(graph, eager.tasks, best);
  // An update that frees memory first needs more, so it may be better left
  // until the peak has passed.
  for (int64_t ceiling : {eager.estimatedPeak - 1, int64_t{0}}) {
    options.ceiling = ceiling;
    keepIfBetter(graph, orderGreedily(graph, precedence, options).tasks, best);
  }
  keepIfBetter(
      graph, orderGreedily(graph, precedence, {.maxPostponed = 2}).tasks, best);
  polish(graph, precedence, best);
  return std::move(best.tasks);
}
