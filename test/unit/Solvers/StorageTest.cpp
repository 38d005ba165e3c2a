//===- StorageTest.cpp - Tests of storage assignment ----------------------===//

#include "shardfit/Solvers/Storage.h"

#include "TaskGraphs.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace shardfit;
using namespace shardfit::test;

static constexpr int none = TaskGraph::none;
static constexpr TaskGraph::Value word{8}, hostWord{8, Memory::Host};
static constexpr TaskGraph::InPlace mayUpdate{0, 0}, mustUpdate{0, 0, true};

/// Also checks that the plan is correct.
static void expectCost(const TaskGraph &graph, int copies, int temporaries) {
  expectCorrectStorage(graph, getAuthorOrder(graph));
  StoragePlan plan = assignStorage(graph);
  EXPECT_EQ(std::ranges::count(plan.steps, none, &StoragePlan::Step::task),
            copies);
  EXPECT_EQ(std::ssize(plan.temporaries), temporaries);
}

TEST(Storage, RandomGraphsComputeTheRightValues) {
  for (int seed = 0; seed < 20000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    TaskGraph graph = makeRandomGraph(seed, 1 + seed % 16);
    expectCorrectStorage(graph, getAuthorOrder(graph));
  }
}

TEST(Storage, ChainOfUpdatesStaysInItsDonatedHome) {
  expectCost({{word, word, word, word},
              {{{0}, {1}, {mustUpdate}},
               {{1}, {2}, {mayUpdate}},
               {{2}, {3}, {mustUpdate}}},
              {{word, 0, 3}}},
             0, 0);
}

TEST(Storage, ChainOfUpdatesStartsInItsResult) {
  expectCost(
      {{word, word}, {{{}, {0}}, {{0}, {1}, {mustUpdate}}}, {{word, none, 1}}},
      0, 0);
}

TEST(Storage, ReadOnlyInputIsCopiedStraightIntoTheResult) {
  expectCost(
      {{word, word}, {{{0}, {1}, {mustUpdate}}}, {{word, 0}, {word, none, 1}}},
      1, 0);
}

TEST(Storage, UpdateOfAnInputThatIsStillNeededCopiesOnce) {
  expectCost({{word, word}, {{{0, 0}, {1}, {mustUpdate}}}, {{word, 0, 1}}}, 1,
             1);
  expectCost(
      {{word, word}, {{{0}, {1}, {mustUpdate}}, {{0}, {}}}, {{word, 0, 1}}}, 1,
      1);
}

TEST(Storage, ResultDoesNotSplitRequiredUpdates) {
  expectCost({{word, word, word, word},
              {{{0}, {1}, {mustUpdate}}, {{1}, {2}, {mayUpdate}}, {{}, {3}}},
              {{word, 0, 3}, {word, none, 2}}},
             0, 0);
}

TEST(Storage, ParallelCopiesUseOneTemporaryForACycle) {
  expectCost({{word}, {}, {{word, 0, 0}}}, 0, 0);
  expectCost({{word, word}, {}, {{word, 0, 1}, {word, 1, 0}}}, 3, 1);
  expectCost(
      {{word, word, word}, {}, {{word, 0, 1}, {word, 1, 2}, {word, 2, 0}}}, 4,
      1);
}

TEST(Storage, ResultBreaksTheCycleOfASwap) {
  expectCost({{word, word}, {}, {{word, 0, 1}, {word, 1, 0}, {word, none, 0}}},
             3, 0);
}

TEST(Storage, OneValueReachesSeveralHomesAndMemories) {
  expectCost({{word},
              {{{}, {0}}},
              {{hostWord, none, 0}, {word, none, 0}, {word, none, 0}}},
             2, 0);
}

TEST(Storage, OutputsLeaveForTheHostAsSoonAsTheyAreWritten) {
  TaskGraph graph{{word, word},
                  {{{}, {0}}, {{}, {1}}},
                  {{hostWord, none, 0}, {hostWord, none, 1}}};
  expectCost(graph, 2, 2);
  EXPECT_EQ(computePeakBytes(graph, assignStorage(graph)), 8);
}

TEST(Storage, ScratchDoesNotDisplaceTheOutputOfADonatedHome) {
  expectCost({{word, word, word},
              {{{0}, {1}, {mayUpdate}}, {{1}, {2}}},
              {{word, 0, 2}}},
             0, 1);
}

TEST(Storage, UnreadWriteAndScratchCountTowardThePeak) {
  TaskGraph graph{{word}, {{.writes = {0}, .scratchBytes = 100}}, {}};
  expectCost(graph, 0, 1);
  EXPECT_EQ(computePeakBytes(graph, assignStorage(graph)), 108);
}

TEST(Storage, TemporaryBorrowsAnIdleHomeOnlyToLowerThePeak) {
  TaskGraph graph{
      {word, word}, {{{}, {0}}, {{0}, {}}, {{}, {1}}}, {{word, none, 1}}};
  expectCost(graph, 0, 0);
  graph.tasks.back().scratchBytes = 8;
  expectCost(graph, 0, 1);
}
