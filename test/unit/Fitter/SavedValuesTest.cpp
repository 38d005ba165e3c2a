//===- SavedValuesTest.cpp - The cut against every choice -----------------===//

#include "../Solvers/Dice.h"
#include "Steps.h"

#include "shardfit/Fitter/SavedValues.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

using namespace shardfit;
using namespace shardfit::test;

static constexpr double rounding = 1e-12;

static LoopRound makeRound(Dice &dice) {
  LoopRound round;
  auto addValue = [&](int producer) {
    int units = dice.pick({1, 1, 2, 4, 8});
    round.values.push_back(
        {.bytes = units * unitBytes,
         .producer = producer,
         .isNeeded = dice.oneIn(2),
         .isFixed = producer == LoopRound::none && dice.oneIn(2),
         .keepSeconds = units * 1e-6 * dice.below(3),
         .splitSeconds = units * 1e-6 * dice.between(1, 5),
         .linkSeconds = units * 4e-6,
         .parts = dice.pick({1, 1, 4})});
  };
  for (int count = dice.between(1, 3); count > 0; --count)
    addValue(LoopRound::none);
  for (int op = 0, count = dice.between(0, 8); op < count; ++op) {
    LoopRound::Op &added = round.ops.emplace_back();
    for (int reads = dice.between(0, 3); reads > 0; --reads)
      added.reads.push_back(dice.below(std::ssize(round.values)));
    added.isLight = dice.oneIn(2);
    added.seconds = 1e-6 * dice.between(1, added.isLight ? 4 : 60);
    round.seconds += added.seconds;
    for (int writes = dice.pick({1, 1, 2}); writes > 0; --writes)
      addValue(op);
  }
  return round;
}

/// The values that must be saved if exactly the ops in the mask run again.
static std::vector<int> listMissing(const LoopRound &round, unsigned again) {
  std::vector<int> missing;
  for (int index = 0; index < std::ssize(round.values); ++index) {
    const LoopRound::Value &value = round.values[index];
    bool isNeeded = value.isNeeded;
    for (size_t op = 0; op < round.ops.size(); ++op)
      isNeeded |=
          (again >> op & 1) && std::ranges::count(round.ops[op].reads, index);
    if (isNeeded &&
        (value.producer == LoopRound::none || !(again >> value.producer & 1)))
      missing.push_back(index);
  }
  return missing;
}

/// The least seconds plus priced bytes, with nothing on the host.
static double tryEveryChoice(const LoopRound &round, double price) {
  double least = HUGE_VAL;
  for (unsigned again = 0; again < 1U << round.ops.size(); ++again) {
    double cost = 0;
    for (size_t op = 0; op < round.ops.size(); ++op)
      if (again >> op & 1)
        cost += price > 0 || round.ops[op].isLight ? round.ops[op].seconds
                                                   : HUGE_VAL;
    for (int index : listMissing(round, again)) {
      const LoopRound::Value &value = round.values[index];
      double whole = value.keepSeconds + price * value.bytes;
      double split = value.splitSeconds + price * value.bytes / value.parts;
      cost += price > 0 && value.parts > 1 ? std::min(whole, split) : whole;
    }
    least = std::min(least, cost);
  }
  return least;
}

static void expectCompleteAndAddedUp(const LoopRound &round,
                                     const SavedValues &choice) {
  SavedValues sums;
  unsigned again = 0;
  for (int op : choice.recomputed) {
    again |= 1U << op;
    sums.seconds += round.ops[op].seconds;
  }
  std::vector<int> saved;
  for (SavedValues::Saved way : choice.saved) {
    const LoopRound::Value &value = round.values[way.value];
    int64_t parts = way.isSplit ? value.parts : 1;
    EXPECT_FALSE(way.isOnHost && value.isFixed);
    saved.push_back(way.value);
    sums.seconds += way.isSplit ? value.splitSeconds : value.keepSeconds;
    (way.isOnHost ? sums.hostBytes : sums.deviceBytes) += value.bytes / parts;
    sums.linkSeconds += way.isOnHost ? value.linkSeconds / parts : 0;
  }
  EXPECT_TRUE(std::ranges::is_sorted(choice.recomputed));
  EXPECT_EQ(saved, listMissing(round, again));
  EXPECT_EQ(choice.deviceBytes, sums.deviceBytes);
  EXPECT_EQ(choice.hostBytes, sums.hostBytes);
  EXPECT_NEAR(choice.seconds, sums.seconds, rounding);
  EXPECT_NEAR(choice.linkSeconds, sums.linkSeconds, rounding);
}

TEST(SavedValues, NoChoiceOnTheDeviceIsCheaper) {
  for (int seed = 0; seed < countSeeds(200) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    LoopRound round = makeRound(dice);
    int64_t lastBytes = INT64_MAX;
    for (double price : {0.0, 1e-10, 5e-10, 3e-9, 1e-6}) {
      SavedValues choice = chooseSavedValues(round, {price});
      expectCompleteAndAddedUp(round, choice);
      EXPECT_EQ(choice.hostBytes, 0);
      EXPECT_NEAR(choice.seconds + price * choice.deviceBytes,
                  tryEveryChoice(round, price), rounding);
      EXPECT_LE(choice.deviceBytes, lastBytes);
      lastBytes = choice.deviceBytes;
    }
  }
}

TEST(SavedValues, TheHostKeepsItsLimitsAndOnlyHelps) {
  int offloadingRounds = 0;
  for (int seed = 0; seed < countSeeds(300) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    LoopRound round = makeRound(dice);
    SavingPolicy policy{1e-10 * dice.pick({0, 1, 5, 30, 1000}),
                        0.25 * dice.between(1, 4),
                        dice.oneIn(2) ? INT64_MAX : dice.below(8) * unitBytes};
    SavedValues choice = chooseSavedValues(round, policy);
    expectCompleteAndAddedUp(round, choice);
    EXPECT_LE(choice.linkSeconds, policy.linkShare * round.seconds);
    EXPECT_LE(choice.hostBytes, policy.hostBytes);
    EXPECT_LE(choice.seconds + policy.pricePerByte * choice.deviceBytes,
              tryEveryChoice(round, policy.pricePerByte) + rounding);
    offloadingRounds += choice.hostBytes > 0 ? 1 : 0;
  }
  EXPECT_GT(offloadingRounds, 0);
}
