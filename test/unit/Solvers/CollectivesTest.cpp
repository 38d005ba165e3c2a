//===- CollectivesTest.cpp - Tests that the ranks must agree --------------===//

#include "Programs.h"
#include "shardfit/Solvers/Verifier.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace shardfit;
using namespace shardfit::test;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Violation::Kind;

/// Works in place on `buffer`.
static Op makeCollective(int id, int buffer, uint64_t group = 1) {
  Op op = makeTransfer(id, Stream::Node, {buffer}, {buffer});
  op.collective = {.group = group, .bytes = 8};
  return op;
}

static Schedule scheduleOnArguments(Block body) {
  StreamProgram program{{}, std::move(body)};
  program.buffers.assign(2, {.bytes = 8, .temporary = false});
  return schedule(program, {});
}

static std::string check(const std::optional<Violation> &violation) {
  return violation ? describe(*violation) : "safe";
}

static std::optional<Violation> verifyOddRank(const Schedule &usual,
                                              const Schedule &odd) {
  return verifyRanks(std::vector{&usual, &usual, &odd, &usual});
}

/// Calls `visit` with each two collectives of one block swapped, and undoes it.
template <typename Visit>
static void forEachSwap(Block &block, Visit visit) {
  for (auto second = block.begin(); second != block.end(); ++second) {
    for (Block &inner : second->blocks)
      forEachSwap(inner, visit);
    for (auto first = block.begin(); first != second; ++first) {
      if (!first->collective || !second->collective)
        continue;
      std::iter_swap(first, second);
      visit(*second, *first);
      std::iter_swap(first, second);
    }
  }
}

TEST(Collectives, ControlFlowMayDifferOnlyOutsideTheGroup) {
  Schedule result = scheduleOnArguments(
      {makeLoop(0, {{makeBranch(1, {{}, {makeCollective(2, 1, 0b011)}})}})});
  Op &loop = *std::ranges::find(result.program.body, 0, &Op::id);
  loop.divergentDigits = 0b100;
  EXPECT_EQ(check(verify(result)), "safe");
  loop.divergentDigits = 0b110;
  EXPECT_EQ(check(verify(result)),
            "the devices of the collective op 2 on buffer 1 may differ in how "
            "they run the blocks of op 0");
}

TEST(Collectives, NamesTheRankThatDisagrees) {
  Op first = makeCollective(0, 0), second = makeCollective(1, 1);
  Schedule usual = scheduleOnArguments({first, second});
  auto checkOdd = [&](Block body) {
    return check(verifyOddRank(usual, scheduleOnArguments(std::move(body))));
  };
  EXPECT_EQ(checkOdd({first, makeKernel(2, {0}, {1}), second}), "safe");
  EXPECT_EQ(checkOdd({second, first}), "rank 2 launches op 1 on buffer 1 where "
                                       "rank 0 launches op 0 on buffer 0");
  EXPECT_EQ(checkOdd({first}),
            "rank 2 launches nothing where rank 0 launches op 1 on buffer 1");
  EXPECT_EQ(checkOdd({first, makeLoop(2, {{second}})}),
            "rank 2 launches op 2 where rank 0 launches op 1 on buffer 1");
  EXPECT_EQ(checkOdd({first, makeCollective(1, 1, 0b10)}),
            "rank 2 launches op 1 on buffer 1 differently from rank 0");
}

TEST(Collectives, EverySwapOnOneRankIsCaught) {
  int caught = 0;
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Schedule usual = schedule(makeRandomProgram(seed, seed % 3), {seed % 60});
    Schedule odd = usual;
    EXPECT_EQ(check(verifyOddRank(usual, odd)), "safe");
    forEachSwap(odd.program.body, [&](const Op &first, const Op &second) {
      Violation violation = verifyOddRank(usual, odd).value_or(Violation{});
      EXPECT_EQ(violation.kind, Kind::MismatchedCollective);
      EXPECT_EQ(violation.rank, 2);
      EXPECT_EQ(violation.firstOp, first.id);
      EXPECT_EQ(violation.secondOp, second.id);
      ++caught;
    });
  }
  EXPECT_GT(caught, 500);
}

static bool writesWhatItTouches(const Op &writer, const Op &other) {
  return std::ranges::any_of(writer.writes, [&](int buffer) {
    return std::ranges::count(other.reads, buffer) +
               std::ranges::count(other.writes, buffer) >
           0;
  });
}

TEST(Collectives, EverySwapOfDependentOnesOnAllRanksIsCaught) {
  int caught = 0, accepted = 0;
  for (int seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StreamProgram source = makeRandomProgram(seed, seed % 3);
    Schedule mutant = schedule(source, {seed % 60});
    forEachSwap(mutant.program.body, [&](const Op &first, const Op &second) {
      bool keepsOrder = !verifyDependences(source, mutant.program);
      if (writesWhatItTouches(first, second) ||
          writesWhatItTouches(second, first)) {
        EXPECT_FALSE(keepsOrder);
        ++caught;
      } else if (keepsOrder && !verify(mutant)) {
        EXPECT_TRUE(isRaceFree(mutant, seed));
        EXPECT_TRUE(keepsMeaning(source, mutant, seed));
        ++accepted;
      }
    });
  }
  EXPECT_GT(caught, 100);
  EXPECT_GT(accepted, 10);
}

TEST(Collectives, NamesWhatDiffersFromTheSource) {
  Op first = makeCollective(0, 1), second = makeCollective(1, 1);
  auto compare = [&](Block body) {
    return check(
        verifyDependences({{}, {first, second}}, {{}, std::move(body)}));
  };
  EXPECT_EQ(compare({first, second}), "safe");
  EXPECT_EQ(compare({second, first}),
            "buffer 1 of op 1 has changed places with the write of op 0");
  for (const Block &body : {Block{first}, Block{first, second, second},
                            Block{first, makeCollective(1, 0)}})
    EXPECT_EQ(compare(body), "op 1 is not as the source program has it");
}
