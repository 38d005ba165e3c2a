//===- OrderTest.cpp - Tests of the order of tasks ------------------------===//

#include "shardfit/Solvers/Order.h"

#include "TaskGraphs.h"
#include "shardfit/Solvers/Storage.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace shardfit;
using namespace shardfit::test;

static int64_t measurePeak(const TaskGraph &graph,
                           const std::vector<int> &order) {
  return computePeakBytes(graph, assignStorage(graph, order));
}

static bool respectsDependences(const TaskGraph &graph,
                                const std::vector<int> &order) {
  std::vector<bool> isKnown(graph.values.size()), hasRun(graph.tasks.size());
  for (const TaskGraph::Home &home : graph.homes)
    if (home.input != TaskGraph::none)
      isKnown[home.input] = true;
  for (int index : order) {
    const TaskGraph::Task &task = graph.tasks[index];
    if (hasRun[index] ||
        !std::ranges::all_of(task.reads, [&](int v) { return isKnown[v]; }) ||
        !std::ranges::all_of(task.after, [&](int t) { return hasRun[t]; }))
      return false;
    hasRun[index] = true;
    for (int value : task.writes)
      isKnown[value] = true;
  }
  return order.size() == graph.tasks.size();
}

TEST(Order, IsValidAndNeverWorseThanTheAuthors) {
  for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    TaskGraph graph = makeRandomGraph(seed, seed % 50 == 0 ? 400 : 24);
    std::vector<int> order = chooseOrder(graph);
    ASSERT_TRUE(respectsDependences(graph, order));
    EXPECT_LE(measurePeak(graph, order),
              measurePeak(graph, getAuthorOrder(graph)));
    expectCorrectStorage(graph, order);
  }
}

TEST(Order, IsNearTheBestOfAllOrdersOfSmallGraphs) {
  int64_t chosenTotal = 0, bestTotal = 0;
  for (int seed = 0; seed < 400; ++seed) {
    TaskGraph graph = makeRandomGraph(seed, 7);
    std::vector<int> order = getAuthorOrder(graph);
    int64_t best = measurePeak(graph, order);
    while (std::ranges::next_permutation(order).found)
      if (respectsDependences(graph, order))
        best = std::min(best, measurePeak(graph, order));
    bestTotal += best;
    chosenTotal += measurePeak(graph, chooseOrder(graph));
  }
  EXPECT_LE(chosenTotal, bestTotal + bestTotal / 100);
}

TEST(Order, ReaderOfADonatedInputGoesBeforeItsUpdate) {
  TaskGraph graph{{{8}, {8}, {4}},
                  {{{0}, {1}, {{0, 0}}}, {{0}, {2}}},
                  {{{8}, 0, 1}, {{4}, TaskGraph::none, 2}}};
  EXPECT_EQ(chooseOrder(graph), (std::vector{1, 0}));
  graph.tasks[1].reads.push_back(1);
  EXPECT_EQ(chooseOrder(graph), (std::vector{0, 1}));
}

TEST(Order, GradientsAndOptimizerStateDoNotPileUp) {
  TrainingOptions options{.layers = 64, .activationBytes = 16};
  TaskGraph graph = makeTrainingStep(options).graph;
  int64_t activations = options.activationBytes * 2 * (options.layers + 1);
  EXPECT_LE(measurePeak(graph, chooseOrder(graph)),
            activations + (options.devices + 1) * options.shardBytes);
}

TEST(Order, ClippedGradientsMeetOneLayerOfStateAtATime) {
  TrainingOptions options{
      .layers = 64, .activationBytes = 16, .clipsGradients = true};
  TaskGraph graph = makeTrainingStep(options).graph;
  EXPECT_LE(measurePeak(graph, chooseOrder(graph)),
            (options.layers + options.devices + 1) * options.shardBytes);
}

TEST(Order, UpdateWaitsUntilThePeakHasPassed) {
  // The activations peak at the last layer, whose update must not add to them.
  TrainingOptions options{.layers = 64, .activationBytes = 512, .devices = 1};
  TaskGraph graph = makeTrainingStep(options).graph;
  int64_t activations = options.activationBytes * 2 * options.layers;
  EXPECT_LE(measurePeak(graph, chooseOrder(graph)),
            activations + 5 * options.shardBytes / 2);
}

TEST(Order, HandlesAVeryLongChain) {
  TaskGraph graph{{{8}}, {}, {{{8}, 0}}};
  for (int value = 1; value <= 100000; ++value) {
    graph.values.push_back({8});
    graph.tasks.push_back({{value - 1}, {value}});
  }
  EXPECT_EQ(chooseOrder(graph), getAuthorOrder(graph));
}
