//===- VerifierTest.cpp - Tests of the verifier ---------------------------===//

#include "shardfit/Solvers/Verifier.h"

#include "Dice.h"
#include "Programs.h"

#include <gtest/gtest.h>

using namespace shardfit;
using namespace shardfit::test;

using Op = StreamProgram::Op;

/// Two temporaries of 8 bytes, side by side.
static Schedule makeSchedule(StreamProgram::Block body) {
  return {.program = {{{.bytes = 8, .alignment = 4}, {.bytes = 8}},
                      std::move(body)},
          .eventCount = 2,
          .offsets = {0, 8},
          .deviceArenaBytes = 16};
}

static Op withEvents(Op op, std::vector<int> waits, int record = -1) {
  op.waits = std::move(waits);
  op.record = record;
  return op;
}

static std::string check(const Schedule &schedule) {
  std::optional<Violation> violation = verify(schedule);
  return violation ? describe(*violation) : "safe";
}

TEST(Verifier, NamesBadPlacements) {
  Schedule schedule =
      makeSchedule({makeKernel(5, {}, {0}), makeKernel(6, {0}, {1})});
  EXPECT_EQ(check(schedule), "safe");
  schedule.offsets = {2, 8};
  EXPECT_EQ(check(schedule), "buffer 0 of op 5 is misaligned");
  schedule.offsets = {0, 9};
  EXPECT_EQ(check(schedule), "buffer 1 of op 6 lies outside its arena");
  schedule.offsets = {0, 7};
  EXPECT_EQ(check(schedule), "buffer 0 of op 5 and buffer 1 of op 6 overlap "
                             "while both are live");
}

TEST(Verifier, RejectsUnknownBuffersAndEvents) {
  for (const Op &op :
       {makeKernel(5, {}, {2}), withEvents(makeKernel(5, {}, {0}), {2})})
    EXPECT_EQ(check(makeSchedule({op})),
              "op 5 names a buffer or an event that it cannot use");
}

TEST(Verifier, ReadNeedsAWriteOnEveryBranch) {
  Schedule schedule = makeSchedule(
      {makeBranch(0, {{makeKernel(1, {}, {0})}, {makeKernel(2, {}, {0})}}),
       makeKernel(3, {0}, {})});
  EXPECT_EQ(check(schedule), "safe");
  schedule.program.body[0].blocks[1].clear();
  EXPECT_EQ(check(schedule),
            "buffer 0 of op 3 may be read before it is written");
}

TEST(Verifier, BufferFromBeforeALoopIsLiveAllThroughIt) {
  Schedule schedule = makeSchedule(
      {makeKernel(0, {}, {0}),
       makeLoop(1, {{makeKernel(2, {0}, {}), makeKernel(3, {}, {1})}})});
  schedule.offsets = {0, 0};
  EXPECT_EQ(check(schedule), "buffer 0 of op 0 and buffer 1 of op 3 overlap "
                             "while both are live");
}

TEST(Verifier, FindsReuseWhileAnotherStreamStillReads) {
  Schedule schedule = makeSchedule(
      {withEvents(makeKernel(0, {}, {0}), {}, 0),
       withEvents(makeTransfer(1, Stream::Download, {0}, {}), {0}, 1),
       makeKernel(2, {}, {1}), withEvents(makeKernel(3, {}, {}), {1})});
  EXPECT_EQ(check(schedule), "safe");
  schedule.offsets = {0, 4};
  EXPECT_EQ(check(schedule), "no event orders the accesses to buffer 0 of op 1 "
                             "and buffer 1 of op 2");
}

TEST(Verifier, WaitBindsToTheLatestRecord) {
  Schedule schedule =
      makeSchedule({withEvents(makeTransfer(0, Stream::Upload, {}, {0}), {}, 0),
                    withEvents(makeTransfer(1, Stream::Node, {}, {1}), {}, 0),
                    withEvents(makeKernel(2, {0}, {}), {0})});
  EXPECT_EQ(check(schedule), "no event orders the accesses to buffer 0 of op 0 "
                             "and buffer 0 of op 2");
}

TEST(Verifier, StreamsMustForkAndJoinAtBlocks) {
  Op upload = makeTransfer(1, Stream::Upload, {}, {0});
  EXPECT_EQ(check(makeSchedule({upload})),
            "the compute stream does not wait for op 1 before the end of its "
            "block");
  EXPECT_EQ(
      check(makeSchedule(
          {upload, makeLoop(2, {{makeTransfer(3, Stream::Upload, {}, {1})}})})),
      "the compute stream does not wait for op 1 before op 2");
  EXPECT_EQ(check(makeSchedule({makeLoop(0, {{upload}})})),
            "op 1 does not wait for the compute stream at the edge of a block "
            "of op 0");
}

TEST(Verifier, TransferMayCrossBlocksThatLeaveItsBytesAndItsEventAlone) {
  auto checkAcross = [](const Op &inner, int64_t offset) {
    Schedule schedule = makeSchedule(
        {withEvents(makeTransfer(0, Stream::Download, {}, {0}), {}, 0),
         makeLoop(1, {{inner}}), withEvents(makeKernel(3, {}, {}), {0})});
    schedule.offsets[1] = offset;
    return check(schedule);
  };
  Op inner = makeKernel(2, {}, {1});
  EXPECT_EQ(checkAcross(inner, 8), "safe");
  EXPECT_EQ(checkAcross(inner, 4), "no event orders the accesses to buffer 0 "
                                   "of op 0 and buffer 1 of op 2");
  EXPECT_EQ(checkAcross(withEvents(inner, {}, 0), 8),
            "the compute stream does not wait for op 0 before the end of its "
            "block");
}

TEST(Verifier, AgreesWithAllPairsWhenAWaitIsDropped) {
  int caught = 0;
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    int depth = seed % 2 == 0 ? 0 : 2;
    Schedule result = schedule(makeRandomProgram(seed, depth), {seed % 3 * 50});
    for (Op *op : listOps(result.program.body)) {
      std::vector<int> waits = op->waits;
      for (int event : waits) {
        std::erase(op->waits, event);
        bool isAccepted = !verify(result);
        // At the edges of blocks, the verifier asks for more than the oracle.
        if (isAccepted || depth == 0) {
          EXPECT_EQ(isRaceFree(result, seed), isAccepted);
        }
        caught += isAccepted ? 0 : 1;
        op->waits = waits;
      }
    }
  }
  EXPECT_GT(caught, 1000);
}

TEST(Verifier, AcceptsAShiftedOffsetOnlyIfItIsHarmless) {
  int caught = 0, accepted = 0;
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    StreamProgram program = makeRandomProgram(seed, seed % 3);
    Schedule valid = schedule(program, {});
    valid.deviceArenaBytes = valid.hostArenaBytes = 1000;
    for (int trial = 0; trial < 8; ++trial) {
      Schedule mutant = valid;
      mutant.offsets[dice.below(std::ssize(mutant.offsets))] =
          int64_t{4} * dice.below(8);
      if (verify(mutant)) {
        ++caught;
        continue;
      }
      ++accepted;
      EXPECT_TRUE(isRaceFree(mutant, trial));
      EXPECT_TRUE(keepsMeaning(program, mutant, trial));
    }
  }
  EXPECT_GT(caught, 500);
  EXPECT_GT(accepted, 500);
}
