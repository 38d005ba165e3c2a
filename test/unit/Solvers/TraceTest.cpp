//===- TraceTest.cpp - Tests of the predicted timeline --------------------===//

#include "Programs.h"
#include "shardfit/Solvers/Simulator.h"

#include <gtest/gtest.h>

#include <tuple>

using namespace shardfit;
using namespace shardfit::test;

using Rows = std::vector<std::tuple<int, double, double>>;

template <typename Item>
static Rows toRows(const std::vector<Item> &items) {
  Rows rows;
  for (auto [name, from, until] : items)
    rows.emplace_back(name, from, until);
  return rows;
}

TEST(Trace, LoopShowsTwoRoundsAndOneSpanForTheRest) {
  Schedule result = schedule(
      {{{.bytes = 8}, {.bytes = 4}},
       {makeTransfer(0, Stream::Upload, {}, {0}, 5),
        makeLoop(1, {{makeKernel(2, {0}, {1}, 1), makeKernel(3, {1}, {}, 2)}},
                 10)}},
      {});
  StepTrace trace = traceStep(result.program);
  EXPECT_EQ(toRows(trace.spans), (Rows{{0, 0, 5},
                                       {2, 5, 6},
                                       {3, 6, 8},
                                       {2, 8, 9},
                                       {3, 9, 11},
                                       {1, 11, 35}}));
  EXPECT_EQ(toRows(trace.firstRuns),
            (Rows{{0, 0, 5}, {1, 5, 35}, {2, 5, 6}, {3, 6, 8}}));
  EXPECT_EQ(toRows(trace.residences),
            (Rows{{0, 0, 35}, {1, 5, 8}, {1, 8, 11}, {1, 11, 35}}));
  EXPECT_EQ(trace.liveDeviceBytes, (std::vector<int64_t>{8, 12, 12, 12}));
  EXPECT_EQ(result.lives[0].firstOp, 0);
  EXPECT_EQ(result.lives[0].lastOp, 1);
  EXPECT_EQ(result.lives[1].firstOp, 2);
  EXPECT_EQ(result.lives[1].lastOp, 3);
}

TEST(Trace, EndsWithTheStepAndStaysInsideTheArena) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Schedule result = schedule(makeRandomProgram(seed, seed % 3), {seed % 50});
    StepTrace trace = traceStep(result.program);
    double end = 0;
    for (const StepTrace::Span &span : trace.spans)
      end = std::max(end, span.finish);
    EXPECT_EQ(end, simulate(result.program).stepSeconds);
    for (int64_t bytes : trace.liveDeviceBytes)
      EXPECT_LE(bytes, result.deviceLiveBytes);

    for (const StepTrace::Residence &one : trace.residences) {
      int64_t held = 0;
      for (auto [buffer, from, until] : trace.residences)
        if (result.program.buffers[buffer].memory == Memory::Device &&
            from <= one.from && one.from < until)
          held += result.program.buffers[buffer].bytes;
      EXPECT_LE(held, result.deviceArenaBytes);
    }
  }
}
