//===- LadderTest.cpp - Every rung is the same step -----------------------===//

#include "Interpreter.h"
#include "Steps.h"

#include "shardfit/Fitter/Ladder.h"
#include "shardfit/Solvers/Verifier.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

using namespace shardfit;
using namespace shardfit::test;

/// Tiny, small and long steps are each searched in their own way.
static Step makeStep(int seed) {
  return makeRandomStep(seed, std::array{8, 20, 90, 90}[seed % 4]);
}

static LadderOptions makeOptions(int seed) {
  return {seed / 4 % 2 == 0,
          std::array{INT64_MAX, 6 * unitBytes, int64_t{0}}[seed % 3]};
}

static std::vector<Step> listRungs(const Step &step,
                                   const LadderOptions &options) {
  std::vector<Step> rungs;
  descendLadder(step, getTestHardware(), options, [&](Step rung) {
    rungs.push_back(std::move(rung));
    return true;
  });
  return rungs;
}

static void expectSoundCopy(const Step::Block &given, const Step::Block &block,
                            size_t index) {
  const Step::Work &work = block.work[index];
  TaskGraph::Value from = block.graph.values[block.graph.tasks[index].reads[0]];
  TaskGraph::Value to = block.graph.values[block.graph.tasks[index].writes[0]];
  int64_t parts = given.replications.at(work.origin).parts;
  EXPECT_EQ(from.memory == Memory::Host, work.action == Action::Upload);
  EXPECT_EQ(to.memory == Memory::Host, work.action == Action::Download);
  EXPECT_EQ(from.bytes * (work.action == Action::Gather ? parts : 1),
            to.bytes * (work.action == Action::Split ? parts : 1));
}

/// What the caller relies on when it rewrites its program after a rung.
static void expectSoundBlock(const Step::Block &given,
                             const Step::Block &block) {
  std::vector<int> runs(given.work.size());
  for (size_t index = 0; index < block.work.size(); ++index) {
    const Step::Work &work = block.work[index];
    if (work.action > Action::Repeat) {
      expectSoundCopy(given, block, index);
      continue;
    }
    const TaskGraph::Task &source = given.graph.tasks.at(work.origin);
    EXPECT_EQ(work.seconds, given.work[work.origin].seconds);
    EXPECT_EQ(work.action == Action::Repeat, runs[work.origin]++ > 0);
    EXPECT_TRUE(work.action == Action::Run ||
                (work.canRepeat && work.blocks.empty()));
    for (int earlier : source.after)
      EXPECT_GT(runs[earlier], 0);
    for (size_t read = 0; read < source.reads.size(); ++read) {
      TaskGraph::Value is =
          block.graph.values.at(block.graph.tasks[index].reads[read]);
      TaskGraph::Value was = given.graph.values[source.reads[read]];
      EXPECT_TRUE(is.bytes == was.bytes && is.memory == was.memory);
    }
  }
  EXPECT_EQ(std::ranges::count(runs, 0), 0);
}

static void expectSoundSchedule(const Step &given, const Step &rung,
                                bool overlap, int64_t limit) {
  StreamProgram program = lowerToStreams(rung, getTestHardware(), overlap);
  Schedule planned =
      schedule(program, {.deviceArenaLimit = limit, .isFrugal = false});
  for (std::optional<Violation> violation :
       {verify(planned), verifyDependences(program, planned.program)})
    EXPECT_FALSE(violation) << describe(*violation);
  for (int choice : {0, 1})
    EXPECT_EQ(interpret(planned.program, given, choice),
              interpret(given, choice));
}

TEST(Ladder, EveryRungComputesTheSameAndSchedulesSafely) {
  std::array<int, static_cast<size_t>(Action::Gather) + 1> actionCounts{};
  for (int seed = 0; seed < countSeeds(120) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Step given = makeStep(seed);
    LadderOptions options = makeOptions(seed);
    int64_t limit = seed % 5 == 0 ? computeLeastPeak(given) : 0;
    for (const Step &rung : listRungs(given, options)) {
      for (int choice : {0, 1})
        ASSERT_EQ(interpret(rung, choice), interpret(given, choice));
      for (size_t block = 0; block < given.blocks.size(); ++block) {
        expectSoundBlock(given.blocks[block], rung.blocks[block]);
        for (const Step::Work &work : rung.blocks[block].work)
          ++actionCounts[static_cast<size_t>(work.action)];
      }
      expectSoundSchedule(given, rung, options.overlap, limit);
    }
  }
  EXPECT_GT(std::ranges::min(actionCounts), 0);
}

TEST(Ladder, OffloadsWithinTheHostLimit) {
  for (int seed = 0; seed < countSeeds(40); ++seed) {
    LadderOptions options{seed / 4 % 2 == 0, seed % 5 * 2 * unitBytes};
    for (const Step &rung : listRungs(makeStep(seed), options)) {
      int64_t offloaded = 0;
      for (const Step::Block &block : rung.blocks)
        for (size_t task = 0; task < block.work.size(); ++task)
          if (block.work[task].action == Action::Download)
            offloaded +=
                block.graph.values[block.graph.tasks[task].reads[0]].bytes;
      ASSERT_LE(offloaded, options.hostLimit) << "seed " << seed;
    }
  }
}

TEST(Ladder, StartsWithTheGivenStepAndStopsWhenAsked) {
  for (int seed = 0; seed < countSeeds(40); ++seed) {
    SCOPED_TRACE(seed);
    Step given = makeStep(seed);
    int calls = 0;
    descendLadder(given, getTestHardware(), {}, [&](const Step &rung) {
      ++calls;
      for (size_t block = 0; block < given.blocks.size(); ++block)
        EXPECT_TRUE(std::ranges::equal(
            rung.blocks[block].graph.tasks, given.blocks[block].graph.tasks,
            [](const TaskGraph::Task &is, const TaskGraph::Task &was) {
              return is.reads == was.reads && is.writes == was.writes;
            }));
      return false;
    });
    EXPECT_EQ(calls, 1);
  }
}
