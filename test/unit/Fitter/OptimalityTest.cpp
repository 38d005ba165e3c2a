//===- OptimalityTest.cpp - The fitter against an exhaustive search -------===//

#include "../Solvers/Dice.h"
#include "Oracle.h"
#include "Steps.h"

#include "shardfit/Fitter/Fitter.h"
#include "shardfit/Solvers/Order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace shardfit;
using namespace shardfit::test;

static constexpr int none = TaskGraph::none;

/// A task that nothing reads makes outputs. Their size is their own, so that no
/// temporary can use their homes: the oracle does not know how.
static void makeSinksOutputs(TaskGraph &graph) {
  std::vector<bool> isRead(graph.values.size());
  for (const TaskGraph::Task &task : graph.tasks)
    for (int value : task.reads)
      isRead[value] = true;
  for (TaskGraph::Task &task : graph.tasks) {
    if (std::ranges::any_of(task.writes, [&](int v) { return isRead[v]; }))
      continue;
    task.inPlace.clear();
    for (int value : task.writes) {
      graph.values[value].bytes = unitBytes / 2;
      graph.homes.push_back({graph.values[value], none, value});
    }
  }
}

/// Odd seeds give a forward and a backward pass, and even ones any graph.
static Step::Block makeSmallBlock(int seed) {
  Dice dice(seed);
  Step::Block block{{.values = {{unitBytes}}, .homes = {{{unitBytes}, 0}}}};
  TaskGraph &graph = block.graph;
  auto addValue = [&](int64_t bytes) {
    graph.values.push_back({bytes});
    return static_cast<int>(graph.values.size()) - 1;
  };
  for (int index = 0, count = dice.between(7, 10); index < count; ++index) {
    int known = static_cast<int>(graph.values.size());
    TaskGraph::Task task;
    if (seed % 2 == 1)
      task.reads.push_back(known - 1);
    if (seed % 2 == 1 && 2 * index >= count)
      task.reads.push_back(graph.tasks[count - 1 - index].writes.front());
    for (int reads = seed % 2 == 1 ? dice.pick({0, 0, 1}) : dice.between(1, 3);
         reads > 0; --reads)
      task.reads.push_back(dice.below(known));

    if (dice.oneIn(4)) {
      task.inPlace.push_back({0, 0});
      task.writes.push_back(addValue(graph.values[task.reads.front()].bytes));
    } else {
      task.writes.push_back(addValue(unitBytes * dice.between(1, 6)));
    }
    if (known == index + 1 && dice.oneIn(12))
      task.writes.push_back(addValue(unitBytes * dice.between(1, 3)));
    task.scratchBytes = dice.oneIn(8) ? unitBytes * dice.between(1, 4) : 0;
    graph.tasks.push_back(std::move(task));
    block.work.push_back({.seconds = 1e-6 * dice.pick({2, 5, 10, 20, 40, 80})});
  }
  makeSinksOutputs(graph);
  return block;
}

static Step putInOrder(const Step::Block &block) {
  Step::Block ordered{
      {.values = block.graph.values, .homes = block.graph.homes}};
  for (int task : chooseOrder(block.graph)) {
    ordered.graph.tasks.push_back(block.graph.tasks[task]);
    ordered.work.push_back(block.work[task]);
  }
  return {{ordered}};
}

/// The fitter's time over the oracle's, at each budget that the oracle can keep
/// up to the one at which both just run each task once. Infinite if the fitter
/// finds no plan.
static std::vector<double> compare(int seed, bool offloads) {
  Step::Block block = makeSmallBlock(seed);
  Fitter fitter(getTestHardware(), {.hostBudget = offloads ? INT64_MAX : 0,
                                    .overlap = false,
                                    .sweeps = true});
  Step ordered = putInOrder(block);
  fitter.add(ordered, {});
  std::vector<Candidate> frontier = fitter.listFrontier();

  std::vector<double> ratios;
  for (int64_t budget = computeLeastPeak(ordered); budget >= 0;
       budget -= unitBytes) {
    std::optional<double> best =
        searchExhaustively(block, getTestHardware(), budget, offloads);
    if (!best) {
      EXPECT_GT(frontier.back().deviceBytes, budget) << "seed " << seed;
      break;
    }
    auto chosen = std::ranges::find_if(frontier, [&](const Candidate &point) {
      return point.deviceBytes <= budget;
    });
    ratios.push_back(chosen == frontier.end() ? HUGE_VAL
                                              : chosen->seconds / *best);
  }
  return ratios;
}

static void printDistribution(const std::vector<double> &ratios) {
  auto countUpTo = [&](double most) {
    return std::ranges::count_if(ratios, [&](double r) { return r <= most; });
  };
  std::printf("%zu cases: %td optimal, %td within 5%%, %td with a plan\n",
              ratios.size(), countUpTo(1 + 1e-9), countUpTo(1.05),
              countUpTo(1e9));
}

TEST(Optimality, SmallStepsAreWithinFivePercentOfAnExhaustiveSearch) {
  std::vector<double> ratios;
  for (int seed = 0; seed < countSeeds(60); ++seed) {
    for (bool offloads : {false, true}) {
      for (double ratio : compare(seed, offloads)) {
        EXPECT_LE(ratio, 1.05) << "seed " << seed << ", offloads " << offloads;
        // A quicker plan would show that the oracle misses some.
        EXPECT_GE(ratio, 1 - 1e-9) << "seed " << seed;
        ratios.push_back(ratio);
      }
    }
  }
  printDistribution(ratios);
}
