//===- StorageLoads.cpp - The memory that a storage plan holds ------------===//

#include "StorageLoads.h"

#include <algorithm>

using namespace shardfit;

std::vector<Allocation> shardfit::findTemporaryLives(const TaskGraph &graph,
                                                     const StoragePlan &plan,
                                                     Memory memory) {
  std::vector<Allocation> lives(plan.temporaries.size());
  int homeCount = static_cast<int>(graph.homes.size());
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    for (const auto *list :
         {&plan.steps[step].reads, &plan.steps[step].writes}) {
      for (int buffer : *list) {
        int index = buffer - homeCount;
        if (index < 0 || plan.temporaries[index].memory != memory)
          continue;
        if (lives[index].last < 0)
          lives[index] = {.bytes = plan.temporaries[index].bytes,
                          .first = step};
        lives[index].last = step;
      }
    }
  }
  return lives;
}

std::vector<int64_t> shardfit::computeLoads(const TaskGraph &graph,
                                            const StoragePlan &plan,
                                            Memory memory) {
  std::vector<int64_t> loads =
      computeLoads(findTemporaryLives(graph, plan, memory),
                   static_cast<int>(plan.steps.size()));
  if (memory == Memory::Device)
    for (size_t step = 0; step < loads.size(); ++step)
      if (int task = plan.steps[step].task; task != TaskGraph::none)
        loads[step] += graph.tasks[task].scratchBytes;
  return loads;
}

int64_t shardfit::computePeakBytes(const TaskGraph &graph,
                                   const StoragePlan &plan) {
  std::vector<int64_t> loads = computeLoads(graph, plan, Memory::Device);
  return loads.empty() ? 0 : std::ranges::max(loads);
}
