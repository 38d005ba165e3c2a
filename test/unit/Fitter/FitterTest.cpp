//===- FitterTest.cpp - Budgets are kept, and more is never worse ---------===//

#include "Steps.h"

#include "shardfit/Fitter/Fitter.h"
#include "shardfit/Solvers/Simulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

using namespace shardfit;
using namespace shardfit::test;

static constexpr Fitter::Variant variant{.fixedDeviceBytes = 3 * unitBytes,
                                         .fixedHostBytes = unitBytes};

static Step makeStep(int seed) {
  return makeRandomStep(seed, std::array{8, 16, 60}[seed % 3]);
}

static Schedule plan(const Step &step, bool overlap, int64_t limit) {
  return schedule(lowerToStreams(step, getTestHardware(), overlap),
                  {.deviceArenaLimit = limit, .isFrugal = false});
}

/// Some seeds leave the host a little more than the step needs as it is.
static FitOptions makeOptions(int seed, const Step &step) {
  FitOptions options{.overlap = seed % 2 == 0};
  if (seed % 4 >= 2)
    options.hostBudget = variant.fixedHostBytes + seed % 5 * 2 * unitBytes +
                         plan(step, options.overlap, 0).hostArenaBytes;
  return options;
}

static std::optional<Candidate> fit(const Step &step, FitOptions options,
                                    int64_t budget) {
  options.deviceBudget = budget;
  Fitter fitter(getTestHardware(), options);
  fitter.add(step, variant);
  const Candidate *quickest = fitter.findQuickest();
  return quickest ? std::optional(*quickest) : std::nullopt;
}

/// Makes the candidate's schedule again, as the compiler does.
static void expectWithin(const Candidate &candidate, const FitOptions &options,
                         int64_t budget) {
  Schedule planned =
      plan(*candidate.step, options.overlap, candidate.liveLimit);
  EXPECT_LE(variant.fixedDeviceBytes + planned.deviceArenaBytes, budget);
  EXPECT_LE(variant.fixedHostBytes + planned.hostArenaBytes,
            options.hostBudget);
  EXPECT_EQ(simulate(planned.program).stepSeconds, candidate.seconds);
}

/// The frontier gets no slower with the budget, so this also shows that a
/// larger budget is never slower.
TEST(Fitter, ABudgetGetsItsPointOfTheFrontier) {
  for (int seed = 0; seed < countSeeds(24); ++seed) {
    SCOPED_TRACE(seed);
    Step step = makeStep(seed);
    FitOptions options = makeOptions(seed, step), sweeping = options;
    sweeping.sweeps = true;
    Fitter sweep(getTestHardware(), sweeping);
    sweep.add(step, variant);
    std::vector<Candidate> frontier = sweep.listFrontier();
    ASSERT_FALSE(frontier.empty());

    Candidate above{.deviceBytes = INT64_MAX, .seconds = -1};
    for (const Candidate &point : frontier) {
      EXPECT_LT(point.deviceBytes, above.deviceBytes);
      EXPECT_GT(point.seconds, above.seconds);
      int64_t budget = seed % 5 < 3 ? point.deviceBytes : above.deviceBytes - 1;
      std::optional<Candidate> chosen = fit(step, options, budget);
      ASSERT_TRUE(chosen);
      expectWithin(*chosen, options, budget);
      EXPECT_EQ(chosen->seconds, point.seconds);
      above = point;
    }
  }
}

TEST(Fitter, TheLeanestFitsAndNothingSmallerDoes) {
  for (int seed = 0; seed < countSeeds(24); ++seed) {
    SCOPED_TRACE(seed);
    Step step = makeStep(seed);
    FitOptions options = makeOptions(seed, step), asking = options;
    asking.deviceBudget = seed % 5 < 2 ? INT64_MAX - 1 : 0;
    Fitter fitter(getTestHardware(), asking);
    fitter.add(step, variant);
    int64_t least = fitter.findLeanest().deviceBytes;

    std::optional<Candidate> chosen = fit(step, options, least);
    ASSERT_TRUE(chosen);
    expectWithin(*chosen, options, least);
    EXPECT_FALSE(fit(step, options, least - 1));
  }
}

TEST(Fitter, AStepThatFitsChangesOnlyToGetQuicker) {
  for (int seed = 0; seed < countSeeds(36); ++seed) {
    SCOPED_TRACE(seed);
    Step step = makeStep(seed);
    FitOptions options = makeOptions(seed, step);
    int64_t least = computeLeastPeak(step);
    Schedule given = plan(step, options.overlap, least);
    if (variant.fixedHostBytes + given.hostArenaBytes > options.hostBudget)
      continue;
    std::optional<Candidate> chosen =
        fit(step, options,
            variant.fixedDeviceBytes + std::max(least, given.deviceArenaBytes));
    ASSERT_TRUE(chosen);
    double seconds = simulate(given.program).stepSeconds;
    EXPECT_LE(chosen->seconds, seconds);
    EXPECT_EQ(chosen->rung == 0, chosen->seconds == seconds);
  }
}
