//===- GreedyOrder.cpp - Allocates late and frees early -------------------===//

#include "GreedyOrder.h"

#include "ValueUses.h"

#include <algorithm>
#include <set>

using namespace shardfit;

// The limits of a trial, which keep the whole search near linear. They leave
// room for an unfused optimizer update with its uploads and downloads.
static constexpr int maxTrialTasks = 48;
static constexpr int maxTrialDepth = 12;
static constexpr int maxTrialWork = 400;
static constexpr int maxTrialReaders = 8;

namespace {
class GreedyOrderer {
public:
  GreedyOrderer(const TaskGraph &graph, const Precedence &precedence,
                GreedyOptions options);
  GreedyOrder order() &&;

private:
  struct Mark {
    size_t taskCount;
    int64_t live, peak;
  };
  /// What a trial may still spend.
  struct Allowance {
    size_t maxTaskCount, maxDepth;
    int64_t work;
  };
  struct Retry {
    int value;
    size_t delay;
  };

  void run(int task);
  Mark mark() const { return {tasks.size(), live, peak}; }
  void undoTo(Mark mark);
  bool runWithPredecessors(int task, Allowance &allowance);
  bool runReaders(int value, Allowance &allowance);
  bool isWorthFreeing(int value) const {
    return cost[value] > 0 && readersLeft[value] > 0 &&
           readersLeft[value] <= maxTrialReaders;
  }
  void tryToFree(int value);
  void runNow(int task);
  void runOrPostpone(int task);
  void retryLater(int value, size_t delay);
  void reviewNewTasks();

  const TaskGraph &graph;
  const Precedence &precedence;
  GreedyOptions options;
  /// For each value, the bytes of the arena that it takes.
  std::vector<int64_t> cost;
  /// For each task, the values with a cost that it reads, once each.
  std::vector<std::vector<int>> costlyReads;

  std::vector<int> tasks, readersLeft;
  std::vector<uint8_t> isDone;
  int64_t live = 0, peak = 0;
  /// How far it has got in `precedence.order`, and in reviewing `tasks`.
  size_t cursor = 0, reviewed = 0;
  std::vector<std::vector<Retry>> retries;
  /// For each value, the length of `tasks` at its last trial.
  std::vector<size_t> lastTried;
  /// Values whose trial hit the ceiling, after the bytes that it needed.
  std::set<std::pair<int64_t, int>> needingRoom;

  // Kept to save allocations.
  std::vector<std::pair<int, size_t>> path;
  std::vector<int> toFree;
};
} // namespace

GreedyOrderer::GreedyOrderer(const TaskGraph &graph,
                             const Precedence &precedence,
                             GreedyOptions options)
    : graph(graph), precedence(precedence), options(options),
      costlyReads(graph.tasks.size()), isDone(graph.tasks.size()),
      retries(graph.tasks.size()), lastTried(graph.values.size()) {
  for (TaskGraph::Value value : graph.values)
    cost.push_back(value.memory == Memory::Device ? value.bytes : 0);
  for (const TaskGraph::Home &home : graph.homes) {
    if (home.input != TaskGraph::none)
      cost[home.input] = 0;
    if (home.output != TaskGraph::none &&
        isSameSpace(home.space, graph.values[home.output]))
      cost[home.output] = 0;
  }
  for (int value = 0; value < std::ssize(cost); ++value) {
    readersLeft.push_back(static_cast<int>(precedence.readers[value].size()));
    if (cost[value] > 0)
      for (int reader : precedence.readers[value])
        costlyReads[reader].push_back(value);
  }
}

void GreedyOrderer::run(int task) {
  const TaskGraph::Task &work = graph.tasks[task];
  int64_t during = live + work.scratchBytes;
  for (int value : costlyReads[task])
    if (--readersLeft[value] == 0)
      live -= cost[value];
  for (int value : work.writes) {
    during += cost[value];
    if (readersLeft[value] > 0)
      live += cost[value];
  }
  int lastUpdated = TaskGraph::none;
  for (const TaskGraph::InPlace &link : work.inPlace) {
    int from = work.reads[link.read], to = work.writes[link.write];
    if (to != lastUpdated && readersLeft[from] == 0 && cost[from] == cost[to]) {
      during -= cost[to];
      lastUpdated = to;
    }
  }
  peak = std::max({peak, during, live});
  isDone[task] = 1;
  tasks.push_back(task);
}

void GreedyOrderer::undoTo(Mark mark) {
  for (; tasks.size() > mark.taskCount; tasks.pop_back()) {
    isDone[tasks.back()] = 0;
    for (int value : costlyReads[tasks.back()])
      ++readersLeft[value];
  }
  live = mark.live;
  peak = mark.peak;
}

/// On failure, some predecessors may have run.
bool GreedyOrderer::runWithPredecessors(int task, Allowance &allowance) {
  path.clear();
  auto open = [&](int next) {
    path.emplace_back(next, 0);
    allowance.work -= std::ssize(precedence.predecessors[next]) +
                      std::ssize(graph.tasks[next].reads) +
                      std::ssize(graph.tasks[next].writes);
  };
  if (isDone[task] == 0)
    open(task);
  while (!path.empty()) {
    if (allowance.work < 0 || path.size() > allowance.maxDepth ||
        tasks.size() + path.size() > allowance.maxTaskCount)
      return false;
    auto &[current, next] = path.back();
    const std::vector<int> &predecessors = precedence.predecessors[current];
    while (next < predecessors.size() && isDone[predecessors[next]] != 0)
      ++next;
    if (next < predecessors.size()) {
      open(predecessors[next]);
    } else {
      run(current);
      path.pop_back();
    }
  }
  return true;
}

bool GreedyOrderer::runReaders(int value, Allowance &allowance) {
  return std::ranges::all_of(precedence.readers[value], [&](int reader) {
    return runWithPredecessors(reader, allowance);
  });
}

/// Runs the readers of `value`, then the readers of what those wrote, and so
/// on. Keeps them as soon as memory is lower than it was; else undoes them.
void GreedyOrderer::tryToFree(int value) {
  if (!isWorthFreeing(value) || lastTried[value] == tasks.size())
    return;
  lastTried[value] = tasks.size();
  Mark start = mark();
  Allowance allowance{tasks.size() + maxTrialTasks, maxTrialDepth,
                      maxTrialWork};
  toFree.assign(1, value);
  for (size_t next = 0; next < toFree.size() && allowance.work > 0; ++next) {
    if (!isWorthFreeing(toFree[next]))
      continue;
    Mark before = mark();
    bool hasRun = runReaders(toFree[next], allowance);
    if (hasRun && peak > std::max(options.ceiling, start.peak)) {
      needingRoom.emplace(peak - start.live, value);
      break;
    }
    if (!hasRun) {
      undoTo(before);
      continue;
    }
    if (live < start.live)
      return;
    for (size_t index = before.taskCount; index < tasks.size(); ++index)
      for (int written : graph.tasks[tasks[index]].writes)
        toFree.push_back(written);
  }
  undoTo(start);
}

void GreedyOrderer::runNow(int task) {
  Allowance unlimited{isDone.size(), isDone.size(),
                      std::numeric_limits<int64_t>::max()};
  runWithPredecessors(task, unlimited);
}

void GreedyOrderer::runOrPostpone(int task) {
  Mark start = mark();
  Allowance small{tasks.size() + options.maxPostponed, maxTrialDepth,
                  maxTrialWork};
  if (runWithPredecessors(task, small) && live > start.live)
    undoTo(start);
  else
    runNow(task);
}

/// Trials also fail for reasons far from the value, so they are repeated, at
/// doubling distances.
void GreedyOrderer::retryLater(int value, size_t delay) {
  if (cost[value] > 0 && readersLeft[value] > 0 &&
      cursor + delay < retries.size())
    retries[cursor + delay].push_back({value, delay});
}

void GreedyOrderer::reviewNewTasks() {
  for (; reviewed < tasks.size(); ++reviewed) {
    int task = tasks[reviewed];
    for (int value : graph.tasks[task].writes) {
      tryToFree(value);
      retryLater(value, 4);
    }
    for (int value : costlyReads[task])
      tryToFree(value);
  }
}

GreedyOrder GreedyOrderer::order() && {
  for (; cursor < precedence.order.size(); ++cursor) {
    for (Retry retry : retries[cursor]) {
      tryToFree(retry.value);
      reviewNewTasks();
      retryLater(retry.value, 2 * retry.delay);
    }
    while (!needingRoom.empty() && needingRoom.begin()->first <=
                                       std::max(options.ceiling, peak) - live) {
      tryToFree(needingRoom.extract(needingRoom.begin()).value().second);
      reviewNewTasks();
    }
    runOrPostpone(precedence.order[cursor]);
    reviewNewTasks();
  }
  // Postponed tasks that nothing has needed.
  for (int task : precedence.order) {
    runNow(task);
    reviewNewTasks();
  }
  return {std::move(tasks), peak};
}

GreedyOrder shardfit::orderGreedily(const TaskGraph &graph,
                                    const Precedence &precedence,
                                    GreedyOptions options) {
  return GreedyOrderer(graph, precedence, options).order();
}
