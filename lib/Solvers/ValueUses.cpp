//===- ValueUses.cpp - When values are written and needed -----------------===//

#include "ValueUses.h"

#include <algorithm>
#include <ranges>

using namespace shardfit;

static constexpr int none = TaskGraph::none;

static void findSources(const TaskGraph &graph, std::span<const int> order,
                        std::vector<ValueUse> &uses) {
  // Counts only the entries of each value's last reader.
  std::vector<int> lastReadCount(uses.size());
  std::vector<bool> isReserved(uses.size());
  for (int position = 0; position < std::ssize(order); ++position) {
    const TaskGraph::Task &task = graph.tasks[order[position]];
    for (int value : task.reads)
      lastReadCount[value] += uses[value].needed == position ? 1 : 0;

    for (bool required : {true, false}) {
      for (const TaskGraph::InPlace &link : task.inPlace) {
        int from = task.reads[link.read], to = task.writes[link.write];
        if (link.required != required || uses[to].requiredSource != none)
          continue;
        if (required)
          uses[to].requiredSource = from;
        int home = uses[from].inputHome;
        if (uses[from].needed != position || lastReadCount[from] != 1 ||
            isReserved[from] ||
            (home != none && graph.homes[home].output == none) ||
            !isSameSpace(graph.values[from], graph.values[to]))
          continue;
        uses[to].sources.push_back(from);
        isReserved[from] = required;
      }
    }
  }
}

std::vector<ValueUse> shardfit::findValueUses(const TaskGraph &graph,
                                              std::span<const int> order) {
  std::vector<ValueUse> uses(graph.values.size());
  int end = static_cast<int>(order.size());
  for (int position = 0; position < end; ++position) {
    const TaskGraph::Task &task = graph.tasks[order[position]];
    for (int value : task.reads) {
      uses[value].needed = position;
      ++uses[value].readCount;
    }
    for (int value : task.writes)
      uses[value].written = uses[value].needed = position;
  }
  for (int index = 0; index < std::ssize(graph.homes); ++index) {
    const TaskGraph::Home &home = graph.homes[index];
    if (home.input != none && uses[home.input].inputHome == none)
      uses[home.input].inputHome = index;
    if (home.output != none) {
      uses[home.output].isOutput = true;
      uses[home.output].needed = end;
    }
  }
  findSources(graph, order, uses);

  for (int task : std::views::reverse(order)) {
    for (int value : graph.tasks[task].writes) {
      ValueUse &use = uses[value];
      use.storageNeeded = std::max(use.storageNeeded, use.needed);
      if (use.requiredSource != none && !use.sources.empty())
        uses[use.requiredSource].storageNeeded = use.storageNeeded;
    }
  }
  return uses;
}
