//===- Ladder.cpp - Ever leaner forms of one step -------------------------===//

#include "shardfit/Fitter/Ladder.h"

#include "Descent.h"
#include "Neighbourhood.h"
#include "Rewrite.h"

using namespace shardfit;

static constexpr size_t mostSlotsToExplore = 40;

/// Each rung will be scheduled, so a long step gets fewer.
static double chooseSpacing(size_t slots) {
  return std::clamp(std::sqrt(static_cast<double>(slots)) / 1200, 0.02, 0.1);
}

void shardfit::descendLadder(const Step &step, const Hardware &hardware,
                             const LadderOptions &options,
                             const std::function<bool(Step)> &onRung) {
  Recipes all(step, hardware, options.overlap);
  Sequence sequence(all);
  Moves moves(all, sequence, options);
  Descent descent(all, sequence, moves);
  auto emit = [&](const std::vector<RecipeRun> &runs) {
    return onRung(rewriteStep(step, all, runs));
  };
  if (!emit(sequence.listRuns()))
    return;

  if (all.slots.size() <= mostSlotsToExplore) {
    Neighbourhood neighbourhood(all, sequence, moves);
    do
      neighbourhood.note();
    while (descent.advance());
    neighbourhood.explore();
    for (const std::vector<RecipeRun> &runs : neighbourhood.takeBest())
      if (!emit(runs))
        return;
    return;
  }

  double spacing = chooseSpacing(all.slots.size());
  int64_t lastRung = sequence.getPeak(), lowest = lastRung;
  std::vector<RecipeRun> leanest;
  while (descent.advance()) {
    int64_t peak = sequence.getPeak();
    if (peak >= lowest)
      continue;
    lowest = peak;
    leanest = sequence.listRuns();
    if (static_cast<double>(peak) >
        (1 - spacing) * static_cast<double>(lastRung))
      continue;
    lastRung = peak;
    if (!emit(leanest))
      return;
  }
  if (lowest < lastRung)
    emit(leanest);
}
