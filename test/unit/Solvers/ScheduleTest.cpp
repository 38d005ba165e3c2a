//===- ScheduleTest.cpp - Tests of the scheduler --------------------------===//

#include "Programs.h"
#include "TaskGraphs.h"
#include "shardfit/Solvers/Simulator.h"
#include "shardfit/Solvers/Verifier.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

using namespace shardfit;
using namespace shardfit::test;

using Op = StreamProgram::Op;

static constexpr int64_t ample = int64_t{1} << 40;
static constexpr StreamProgram::Buffer argument{.bytes = 8, .temporary = false};
static constexpr StreamProgram::Buffer temporary{.bytes = 8};

static Schedule scheduleVerified(const StreamProgram &program, int64_t limit,
                                 bool isFrugal = true) {
  Schedule result = schedule(program, {limit, isFrugal});
  std::optional<Violation> violation = verify(result);
  if (!violation)
    violation = verifyDependences(program, result.program);
  EXPECT_EQ(violation ? describe(*violation) : "", "");
  return result;
}

template <typename Filter>
static std::vector<int> listIds(StreamProgram program, Filter filter) {
  std::vector<int> ids;
  for (const Op *op : listOps(program.body))
    if (op->id != StreamProgram::syncOnly && filter(*op))
      ids.push_back(op->id);
  return ids;
}

static std::vector<int> listIds(const StreamProgram &program) {
  return listIds(program, [](const Op &) { return true; });
}

static void expectSameConstraints(StreamProgram original,
                                  const StreamProgram &scheduled) {
  auto isOrdered = [](const Op &op) { return op.isOrdered; };
  EXPECT_EQ(listIds(scheduled, isOrdered), listIds(original, isOrdered));
  std::vector<int> before = listIds(original), after = listIds(scheduled);
  ASSERT_EQ(before.size(), after.size());
  ptrdiff_t position = 0;
  for (const Op *op : listOps(original.body)) {
    bool isFence =
        op->blocks.empty() && op->reads.empty() && op->writes.empty();
    EXPECT_TRUE(!isFence ||
                (after[position] == op->id &&
                 std::is_permutation(before.begin(), before.begin() + position,
                                     after.begin())));
    ++position;
  }
}

TEST(Schedule, RandomProgramsKeepTheirMeaningAndTheirLimit) {
  int movedCount = 0;
  for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StreamProgram program = makeRandomProgram(seed, seed % 3);
    int64_t least = schedule(program, {}).deviceArenaBytes;
    for (int64_t limit : {int64_t{0}, least, least + 8, ample}) {
      Schedule result = scheduleVerified(program, limit);
      EXPECT_LE(result.deviceArenaBytes, std::max(limit, least));
      EXPECT_TRUE(isRaceFree(result, seed));
      EXPECT_TRUE(keepsMeaning(program, result, seed));
      expectSameConstraints(program, result.program);
      movedCount += listIds(result.program) != listIds(program) ? 1 : 0;

      int64_t live = 0;
      for (int buffer : result.liveAtPeak)
        live += program.buffers[buffer].bytes;
      EXPECT_EQ(live, result.deviceLiveBytes);
      EXPECT_LE(live, result.deviceArenaBytes);
    }
  }
  EXPECT_GT(movedCount, 300);
}

TEST(Schedule, SinglePlanKeepsItsLiveBytesWithinTheLimit) {
  for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StreamProgram program = makeRandomProgram(seed, seed % 3);
    int64_t least = schedule(program, {}).deviceLiveBytes;
    for (int64_t limit : {int64_t{0}, least + 8, ample}) {
      Schedule result = scheduleVerified(program, limit, /*isFrugal=*/false);
      EXPECT_LE(result.deviceLiveBytes, std::max(limit, least));
      EXPECT_TRUE(isRaceFree(result, seed));
      EXPECT_TRUE(keepsMeaning(program, result, seed));
    }
  }
}

TEST(Schedule, OneStreamNeedsNoEventsAndNoMoves) {
  for (int seed = 0; seed < 50; ++seed) {
    StreamProgram program = makeRandomProgram(seed, 2);
    for (Op *op : listOps(program.body))
      op->stream = Stream::Compute;
    Schedule result = scheduleVerified(program, ample);
    EXPECT_EQ(result.eventCount, 0);
    EXPECT_EQ(listIds(result.program), listIds(program));
    EXPECT_EQ(listOps(result.program.body).size(), listIds(program).size());
  }
}

TEST(Schedule, OnlyBuffersPrivateToAnIterationShareBytesInALoop) {
  StreamProgram program{
      {temporary, temporary},
      {makeLoop(0, {{makeKernel(1, {}, {0}), makeKernel(2, {0}, {}),
                     makeKernel(3, {}, {1})}})}};
  EXPECT_EQ(scheduleVerified(program, 0).deviceArenaBytes, 8);

  StreamProgram readAfter = program;
  readAfter.body.push_back(makeKernel(4, {1}, {}));
  EXPECT_EQ(scheduleVerified(readAfter, 0).deviceArenaBytes, 16);

  StreamProgram carried = program;
  carried.body[0].blocks[0][0].reads = {0};
  EXPECT_EQ(schedule(carried, {}).deviceArenaBytes, 16);
  carried.body.insert(carried.body.begin(), makeKernel(4, {}, {0}));
  EXPECT_EQ(scheduleVerified(carried, 0).deviceArenaBytes, 16);
}

TEST(Schedule, WaitImpliedByAnotherIsLeftOut) {
  Schedule result = scheduleVerified(
      {{temporary, temporary},
       {makeTransfer(0, Stream::Upload, {}, {0}),
        makeTransfer(1, Stream::Node, {0}, {1}), makeKernel(2, {0, 1}, {})}},
      0);
  ASSERT_EQ(result.program.body.size(), 3U);
  EXPECT_EQ(result.program.body[2].waits,
            std::vector{result.program.body[1].record});
}

TEST(Schedule, UploadStartsOneKernelAheadWhenThereIsRoom) {
  StreamProgram program{{argument, temporary}, {}};
  for (int id = 0; id < 4; ++id)
    program.body.push_back(makeKernel(id, {0}, {0}, 10));
  program.body.push_back(makeTransfer(4, Stream::Upload, {}, {1}, 8));
  program.body.push_back(makeKernel(5, {0, 1}, {0}, 10));
  program.buffers.push_back(temporary);
  program.body[3].writes.push_back(2);

  Schedule roomy = scheduleVerified(program, 16);
  EXPECT_EQ(listIds(roomy.program), (std::vector{0, 1, 2, 4, 3, 5}));
  EXPECT_EQ(simulate(roomy.program).stepSeconds, 50);
  EXPECT_EQ(simulate(scheduleVerified(program, 15).program).stepSeconds, 58);

  program.body[4].seconds = 0.01;
  EXPECT_EQ(scheduleVerified(program, ample).deviceArenaBytes, 8);
}

TEST(Schedule, ConsumerOfACollectiveSinksPastIndependentCompute) {
  Schedule result = scheduleVerified(
      {{argument, argument, temporary, temporary, temporary},
       {makeKernel(0, {0}, {2}), makeTransfer(1, Stream::Node, {2}, {3}, 5),
        makeKernel(2, {3}, {1}), makeKernel(3, {0}, {4}, 5),
        makeKernel(4, {4}, {0})}},
      ample);
  EXPECT_EQ(listIds(result.program), (std::vector{0, 1, 3, 2, 4}));
  EXPECT_EQ(simulate(result.program).exposedTransferSeconds, 0);
}

TEST(Schedule, EarlierIndependentComputeSinksBehindACollective) {
  Schedule result = scheduleVerified(
      {{argument, argument, argument, temporary},
       {makeKernel(0, {0}, {1}, 5), makeKernel(1, {0}, {3}, 5),
        makeTransfer(2, Stream::Node, {3}, {3}, 5), makeKernel(3, {3}, {2})}},
      ample);
  EXPECT_EQ(listIds(result.program), (std::vector{1, 2, 0, 3}));
  EXPECT_EQ(simulate(result.program).exposedTransferSeconds, 0);
}

/// An upload that is needed after a loop of 20 seconds, and a download of what
/// is made before it.
static StreamProgram makeCopiesAroundLoop(Op inner) {
  return {{argument, argument, temporary, temporary},
          {makeKernel(0, {}, {0, 2}),
           makeTransfer(1, Stream::Download, {2}, {}, 15),
           makeLoop(2, {{makeKernel(3, {0}, {0}), std::move(inner)}}, 10),
           makeTransfer(5, Stream::Upload, {1}, {3}, 12),
           makeKernel(6, {0, 3}, {0})}};
}

TEST(Schedule, TransfersStayInFlightAcrossALoopThatLeavesThemAlone) {
  auto predict = [](Op inner) {
    Schedule result =
        scheduleVerified(makeCopiesAroundLoop(std::move(inner)), ample);
    EXPECT_TRUE(isRaceFree(result, 0));
    return simulate(result.program).stepSeconds;
  };
  EXPECT_EQ(predict(makeTransfer(4, Stream::Node, {0}, {0})), 22);
  // The loop waits for the download, or the upload for the loop.
  EXPECT_EQ(predict(makeTransfer(4, Stream::Download, {0}, {0})), 22 + 15);
  EXPECT_EQ(predict(makeTransfer(4, Stream::Upload, {0}, {0})), 22 + 12);
  EXPECT_EQ(predict(makeKernel(4, {0}, {1})), 22 + 12);
}

TEST(Schedule, CastBeforeAGatherMovesUpWithIt) {
  StreamProgram program{{argument, argument}, {}};
  for (int layer = 0; layer < 8; ++layer) {
    int cast = static_cast<int>(program.buffers.size());
    program.buffers.insert(program.buffers.end(), 2, temporary);
    program.body.insert(
        program.body.end(),
        {makeKernel(3 * layer, {0}, {cast}),
         makeTransfer(3 * layer + 1, Stream::Node, {cast}, {cast + 1}, 8),
         makeKernel(3 * layer + 2, {1, cast + 1}, {1}, 10)});
  }
  EXPECT_LE(
      simulate(scheduleVerified(program, ample).program).exposedTransferSeconds,
      8);
}

TEST(Schedule, TrainingStepHidesItsTransfersWithLittleMemory) {
  TrainingOptions options{.layers = 32};
  StreamProgram program = makeStreamProgram(makeTrainingStep(options));
  Schedule least = scheduleVerified(program, 0);
  Schedule quick = scheduleVerified(program, ample);
  Prediction prediction = simulate(quick.program);
  EXPECT_LE(prediction.stepSeconds, 1.05 * prediction.lowerBoundSeconds);
  EXPECT_GT(simulate(least.program).stepSeconds, 1.1 * prediction.stepSeconds);
  EXPECT_LE(quick.deviceArenaBytes,
            least.deviceArenaBytes + 2 * options.devices * options.shardBytes);
  EXPECT_LE(quick.eventCount, 24);
}

static int64_t countCopiedBytesAtPeak(const Schedule &result) {
  std::set<int> copied;
  for (const Op &op : result.program.body) {
    if (op.stream == Stream::Upload)
      copied.insert(op.writes.begin(), op.writes.end());
    if (op.stream == Stream::Download)
      copied.insert(op.reads.begin(), op.reads.end());
  }
  int64_t bytes = 0;
  for (int buffer : result.liveAtPeak)
    bytes += copied.contains(buffer) ? result.program.buffers[buffer].bytes : 0;
  return bytes;
}

TEST(Schedule, MostOptimizerStateIsOnTheHostAtThePeak) {
  for (int layers : {16, 32}) {
    for (double copySeconds : {1, 10, 100}) {
      for (bool clips : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << layers << " " << copySeconds << " " << clips);
        TrainingOptions options{.layers = layers,
                                .activationBytes = 64,
                                .clipsGradients = clips,
                                .copySeconds = copySeconds};
        StreamProgram program = makeStreamProgram(makeTrainingStep(options));
        int64_t stateBytes = options.shardBytes * 2 * layers;
        EXPECT_LE(countCopiedBytesAtPeak(scheduleVerified(program, ample)),
                  stateBytes / 2);
      }
    }
  }
}

TEST(Schedule, SlowDownloadsDrainWhileMemoryIsFarFromItsPeak) {
  StreamProgram program{{argument}, {}};
  auto add = [&](int64_t bytes) {
    program.buffers.push_back({bytes});
    return static_cast<int>(program.buffers.size()) - 1;
  };
  for (int layer = 0; layer < 8; ++layer) {
    int saved = add(8);
    program.body.insert(
        program.body.end(),
        {makeKernel(2 * layer, {0}, {0, saved}),
         makeTransfer(2 * layer + 1, Stream::Download, {saved}, {}, 10)});
  }
  program.body.insert(program.body.end(), {makeKernel(16, {0}, {0}, 100),
                                           makeKernel(17, {0}, {0, add(64)})});
  EXPECT_EQ(simulate(scheduleVerified(program, 64).program).stepSeconds, 109);
}

TEST(Schedule, LargerLimitsShortenATrainingStep) {
  StreamProgram program = makeStreamProgram(
      makeTrainingStep({.layers = 16, .copySeconds = 8, .variesSizes = true}));
  Schedule least = scheduleVerified(program, 0);
  double quickest = simulate(least.program).stepSeconds;
  for (int percent : {100, 102, 105, 110, 120, 150, 1000}) {
    int64_t limit = least.deviceArenaBytes * percent / 100;
    Schedule result = scheduleVerified(program, limit);
    double seconds = simulate(result.program).stepSeconds;
    EXPECT_LE(result.deviceArenaBytes, limit);
    EXPECT_LE(seconds, 1.0005 * quickest) << percent;
    EXPECT_LT(seconds, simulate(least.program).stepSeconds) << percent;
    quickest = std::min(quickest, seconds);
  }
}
