//===- Precedence.cpp - Which tasks go before which -----------------------===//

#include "Precedence.h"

#include "ValueUses.h"

#include <algorithm>

using namespace shardfit;

static constexpr int none = TaskGraph::none;
/// Bounds the search for cycles, in tasks revisited for each task.
static constexpr int64_t revisitsPerTask = 64;

/// For each value, the task that would like to overwrite it, or none.
static std::vector<int> findOverwriters(const TaskGraph &graph,
                                        const std::vector<int> &writer) {
  std::vector<int> overwriter(graph.values.size(), none);
  for (const TaskGraph::Home &home : graph.homes)
    if (home.input != none && home.output != none &&
        isSameSpace(home.space, graph.values[home.output]))
      overwriter[home.input] = writer[home.output];
  for (int index = 0; index < std::ssize(graph.tasks); ++index)
    for (const TaskGraph::InPlace &link : graph.tasks[index].inPlace)
      if (link.required)
        overwriter[graph.tasks[index].reads[link.read]] = index;

  for (const TaskGraph::Home &home : graph.homes)
    if (home.input != none &&
        (home.output == none || home.output == home.input))
      overwriter[home.input] = none;
  return overwriter;
}

/// Sorts depth first. Only a wish can point to a later task, so each cycle
/// holds such an edge, which is then dropped.
static std::vector<int>
sortBreakingCycles(std::vector<std::vector<int>> &predecessors) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(predecessors.size(), State::New);
  std::vector<size_t> cursors(predecessors.size());
  std::vector<int> order, path;
  int64_t revisitsLeft = revisitsPerTask * std::ssize(predecessors);
  auto open = [&](int task) {
    states[task] = State::Open;
    path.push_back(task);
  };
  auto getEdge = [&](int task) -> int & {
    return predecessors[task][cursors[task]];
  };

  for (int root = 0; root < std::ssize(predecessors); ++root) {
    if (states[root] == State::New)
      open(root);
    while (!path.empty()) {
      int task = path.back();
      if (cursors[task] == predecessors[task].size()) {
        states[task] = State::Done;
        order.push_back(task);
        path.pop_back();
      } else if (int next = getEdge(task);
                 next == none || states[next] == State::Done) {
        ++cursors[task];
      } else if (states[next] == State::New &&
                 (next < task || revisitsLeft > 0)) {
        open(next);
      } else {
        for (; getEdge(path.back()) < path.back(); --revisitsLeft) {
          states[path.back()] = State::New;
          path.pop_back();
        }
        getEdge(path.back()) = none;
      }
    }
  }
  for (std::vector<int> &list : predecessors)
    std::erase(list, none);
  return order;
}

/// Running the longest history first leaves uploads and gathers, which have
/// short ones, until just before the task that needs them.
static void sortByHistory(Precedence &precedence) {
  std::vector<int> depth(precedence.order.size());
  for (int task : precedence.order) {
    std::vector<int> &list = precedence.predecessors[task];
    std::ranges::sort(
        list, {}, [&](int other) { return std::pair(-depth[other], other); });
    depth[task] = list.empty() ? 0 : depth[list.front()] + 1;
  }
}

Precedence shardfit::findPrecedence(const TaskGraph &graph) {
  Precedence result;
  result.predecessors.resize(graph.tasks.size());
  result.readers.resize(graph.values.size());
  std::vector<int> writer(graph.values.size(), none);
  for (int index = 0; index < std::ssize(graph.tasks); ++index) {
    const TaskGraph::Task &task = graph.tasks[index];
    result.predecessors[index] = task.after;
    for (int value : task.reads) {
      if (writer[value] != none)
        result.predecessors[index].push_back(writer[value]);
      std::vector<int> &readers = result.readers[value];
      if (readers.empty() || readers.back() != index)
        readers.push_back(index);
    }
    for (int value : task.writes)
      writer[value] = index;
  }

  std::vector<int> overwriter = findOverwriters(graph, writer);
  for (size_t value = 0; value < overwriter.size(); ++value)
    for (int reader : result.readers[value])
      if (overwriter[value] != none && overwriter[value] != reader)
        result.predecessors[overwriter[value]].push_back(reader);

  for (std::vector<int> &list : result.predecessors) {
    std::ranges::sort(list);
    list.erase(std::ranges::unique(list).begin(), list.end());
  }
  result.order = sortBreakingCycles(result.predecessors);
  sortByHistory(result);
  return result;
}
