//===- Fitter.cpp - The quickest plan for each budget ---------------------===//

#include "shardfit/Fitter/Fitter.h"

#include "shardfit/Fitter/Ladder.h"
#include "shardfit/Solvers/Simulator.h"

#include <algorithm>
#include <array>
#include <cmath>

using namespace shardfit;

using Busy = std::array<double, streamCount>;

static Busy measureBusy(const StreamProgram::Block &block) {
  Busy busy{};
  for (const StreamProgram::Op &op : block) {
    busy[static_cast<size_t>(op.stream)] += op.seconds;
    if (!op.isLoop)
      continue;
    for (const StreamProgram::Block &inner : op.blocks)
      std::ranges::transform(
          busy, measureBusy(inner), busy.begin(), [&](double sum, double once) {
            return sum + once * static_cast<double>(op.tripCount);
          });
  }
  return busy;
}

/// The live bytes to try: with no room for early transfers, and with some. A
/// long step has that room anyway, nearly everywhere but at its peak.
static std::vector<int64_t> chooseLimits(const Step &step, int64_t least,
                                         bool isAsGiven) {
  constexpr size_t longStep = 2000;
  int64_t largest = 0;
  size_t tasks = 0;
  for (const Step::Block &block : step.blocks) {
    tasks += block.work.size();
    for (size_t task = 0; task < block.work.size(); ++task)
      if (block.work[task].isTransfer)
        for (int value : block.graph.tasks[task].writes)
          largest = std::max(largest, block.graph.values[value].bytes);
  }
  if (largest > 0 && isAsGiven)
    return {least, least + largest / 2, least + largest, least + 2 * largest,
            least + 4 * largest};
  if (largest > 0 && tasks < longStep)
    return {least, least + std::min(2 * largest, least / 8)};
  return {least};
}

double Fitter::countedSeconds(const Candidate &candidate) const {
  constexpr double margin = 1.03;
  bool barelyWins = candidate.seconds < rivalSeconds &&
                    rivalSeconds < margin * candidate.seconds;
  return barelyWins ? margin * rivalSeconds : candidate.seconds;
}

/// Of equals, the one that changes least comes first.
std::tuple<double, double, int, int, int64_t>
Fitter::rankByTime(const Candidate &candidate) const {
  return {countedSeconds(candidate), candidate.seconds, candidate.variant,
          candidate.rung, candidate.liveLimit};
}

/// The time of the quickest candidate that needs no more than this.
double Fitter::findSecondsToBeat(int64_t deviceBytes) const {
  std::scoped_lock lock(mutex);
  double seconds = HUGE_VAL;
  for (const Candidate &candidate : candidates)
    if (candidate.deviceBytes <= deviceBytes &&
        candidate.hostBytes <= options.hostBudget)
      seconds = std::min(seconds, countedSeconds(candidate));
  return seconds;
}

void Fitter::evaluate(const Rung &rung, int64_t budget) {
  int64_t fixed = rung.variant.fixedDeviceBytes;
  if (fixed + rung.leastLiveBytes > budget)
    return;
  // No schedule is quicker than its busiest stream, rounding aside.
  constexpr double surely = 1 + 1e-8;
  StreamProgram program = lowerToStreams(*rung.step, hardware, options.overlap);
  if (budget != INT64_MAX && std::ranges::max(measureBusy(program.body)) >
                                 surely * findSecondsToBeat(budget))
    return;

  for (int64_t limit :
       chooseLimits(*rung.step, rung.leastLiveBytes, rung.number == 0)) {
    if (!options.overlap && limit > rung.leastLiveBytes)
      break;
    Schedule planned =
        schedule(program, {.deviceArenaLimit = limit, .isFrugal = false});
    double seconds = simulate(planned.program).stepSeconds;
    std::scoped_lock lock(mutex);
    candidates.push_back(
        {rung.step, rung.variant.number, rung.number, limit,
         fixed + std::max(rung.leastLiveBytes, planned.deviceArenaBytes),
         rung.variant.fixedHostBytes + planned.hostArenaBytes, seconds});
  }
}

void Fitter::add(const Step &step, const Variant &variant) {
  LadderOptions ladder{options.overlap, options.hostBudget};
  if (options.hostBudget != INT64_MAX)
    ladder.hostLimit -= variant.fixedHostBytes;
  int64_t budget = options.sweeps ? INT64_MAX : options.deviceBudget;
  int number = 0;
  descendLadder(step, hardware, ladder, [&](Step lean) {
    int64_t least = computeLeastPeak(lean);
    Rung rung{std::make_shared<const Step>(std::move(lean)), variant, number++,
              least};
    evaluate(rung, budget);
    std::scoped_lock lock(mutex);
    if (!options.sweeps)
      rungs.push_back(std::move(rung));
    return true;
  });
}

const Candidate *Fitter::findQuickest() const {
  const Candidate *best = nullptr;
  for (const Candidate &candidate : candidates)
    if (candidate.deviceBytes <= options.deviceBudget &&
        candidate.hostBytes <= options.hostBudget &&
        (best == nullptr || rankByTime(candidate) < rankByTime(*best)))
      best = &candidate;
  return best;
}

const Candidate &Fitter::findLeanest() {
  auto rank = [&](const Candidate &candidate) {
    return std::tuple(std::max(candidate.hostBytes, options.hostBudget),
                      candidate.deviceBytes, rankByTime(candidate));
  };
  auto needs = [](const Rung &rung) {
    return rung.variant.fixedDeviceBytes + rung.leastLiveBytes;
  };
  std::ranges::sort(rungs, std::greater(), needs);
  for (; !rungs.empty(); rungs.pop_back()) {
    if (findSecondsToBeat(needs(rungs.back()) - 1) != HUGE_VAL)
      break;
    evaluate(rungs.back(), INT64_MAX);
  }
  return *std::ranges::min_element(candidates, {}, rank);
}

std::vector<Candidate> Fitter::listFrontier() const {
  auto timeOf = [&](const Candidate &candidate) {
    return std::pair(countedSeconds(candidate), candidate.seconds);
  };
  std::vector<Candidate> sorted = candidates, frontier;
  std::ranges::sort(sorted, {}, [&](const Candidate &candidate) {
    return std::pair(candidate.deviceBytes, rankByTime(candidate));
  });
  for (const Candidate &candidate : sorted)
    if (candidate.hostBytes <= options.hostBudget &&
        (frontier.empty() || timeOf(candidate) < timeOf(frontier.back())))
      frontier.push_back(candidate);
  std::ranges::reverse(frontier);
  return frontier;
}
