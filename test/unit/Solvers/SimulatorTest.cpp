//===- SimulatorTest.cpp - Tests of predicted times -----------------------===//

#include "shardfit/Solvers/Simulator.h"

#include "Programs.h"

#include <gtest/gtest.h>

using namespace shardfit;
using namespace shardfit::test;

/// The buffers are arguments, so only the data orders the ops.
static Prediction predict(StreamProgram::Block body) {
  StreamProgram program{{}, std::move(body)};
  program.buffers.assign(4, {.bytes = 8, .temporary = false});
  return simulate(schedule(program, {}).program);
}

static void expectTimes(Prediction actual, Prediction expected) {
  EXPECT_DOUBLE_EQ(actual.stepSeconds, expected.stepSeconds);
  EXPECT_DOUBLE_EQ(actual.lowerBoundSeconds, expected.lowerBoundSeconds);
  EXPECT_DOUBLE_EQ(actual.transferSeconds, expected.transferSeconds);
  EXPECT_DOUBLE_EQ(actual.exposedTransferSeconds,
                   expected.exposedTransferSeconds);
}

TEST(Simulator, EmptyProgramTakesNoTime) { expectTimes(predict({}), {}); }

TEST(Simulator, ComputeHidesPartOfATransfer) {
  expectTimes(predict({makeTransfer(0, Stream::Upload, {}, {0}, 5),
                       makeKernel(1, {}, {1}, 3), makeKernel(2, {0, 1}, {2})}),
              {6, 6, 5, 2});
}

TEST(Simulator, TransferOnTheComputeStreamIsExposed) {
  expectTimes(predict({makeTransfer(0, Stream::Compute, {}, {0}, 5),
                       makeKernel(1, {}, {1}, 3)}),
              {8, 8, 5, 5});
}

TEST(Simulator, SimultaneousTransfersAreExposedOnce) {
  expectTimes(predict({makeTransfer(0, Stream::Upload, {}, {0}, 5),
                       makeTransfer(1, Stream::Download, {1}, {2}, 4)}),
              {5, 5, 9, 5});
}

TEST(Simulator, CarriedValuePutsEveryIterationOnTheCriticalPath) {
  expectTimes(predict({makeLoop(0,
                                {{makeTransfer(1, Stream::Node, {0}, {1}, 2),
                                  makeKernel(2, {1}, {0}, 3)}},
                                1000),
                       makeTransfer(3, Stream::Download, {0}, {2}, 7)}),
              {5007, 5007, 2007, 2007});
}

TEST(Simulator, IndependentIterationsAreBoundByTheBusiestStream) {
  StreamProgram::Op inner =
      makeLoop(1,
               {{makeTransfer(2, Stream::Node, {0}, {1}, 2),
                 makeKernel(3, {1}, {2}, 3)}},
               10);
  expectTimes(predict({makeLoop(0, {{inner}}, 100)}), {5000, 3000, 2000, 2000});
  expectTimes(predict({makeLoop(0, {{inner}}, 0)}), {});
}

TEST(Simulator, BranchTakesItsSlowestBlock) {
  expectTimes(
      predict({makeBranch(0, {{makeTransfer(1, Stream::Node, {0}, {1}, 2)},
                              {makeKernel(2, {0}, {1}, 3)}})}),
      {3, 3, 0, 0});
}

TEST(Simulator, OverlapNeverSlowsAStep) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    StreamProgram program = makeRandomProgram(seed, seed % 3);
    Prediction least = simulate(schedule(program, {}).program);
    Prediction roomy = simulate(schedule(program, {1000}).program);
    EXPECT_LE(roomy.stepSeconds, least.stepSeconds);
    EXPECT_LE(roomy.exposedTransferSeconds, roomy.stepSeconds);
  }
}
