//===- Descent.cpp - Lowers the peak, the best bargain first --------------===//
//
// The peak is smoothed, so that a move gets credit for lowering one of many
// moments that are all nearly as full. Offers wait in a heap under optimistic
// prices, and only the top one is worked out exactly.
//
//===----------------------------------------------------------------------===//

#include "Descent.h"

#include <array>

using namespace shardfit;

static constexpr double noOffer = HUGE_VAL;
/// The softness, as shares of the peak. The later ones get a stuck search
/// moving again.
static constexpr std::array softnesses{0.015, 0.004, 0.06, 0.004};
/// Prices are stale once the peak has fallen, or they have risen, this far.
static constexpr double roundFall = 0.9, roundRise = 3;
/// A move this near to the next offer's price is taken without another look.
static constexpr double priceTolerance = 1.05;
/// A smaller saving, as a share of the softness, is not worth a move.
static constexpr double leastSaving = 1e-3;
/// A change of softness can turn a bargain bad and back again without end. This
/// many rounds let prices rise by more than any step needs.
static constexpr int mostRoundsSinceFall = 40;

void Descent::offerGaps(int value) {
  std::vector<Gap> gaps;
  moves.appendGaps(value, gaps);
  double softness = sequence.getSoftness();
  for (const Gap &gap : gaps) {
    std::optional<Sequence::Event> start = moves.findStart(gap);
    if (!start)
      continue;
    double share = std::min(sequence.getShare(start->slot, gap.slot), 1.0);
    auto bytes = static_cast<double>(all.values[value].bytes);
    double saving = std::min(
        bytes, -softness * std::log1p(share * std::expm1(-bytes / softness)));
    if (saving > leastSaving * softness)
      offers.push({moves.guessCost(gap, *start) / saving, gap});
  }
}

double Descent::findBestMove(const Gap &gap,
                             std::vector<Sequence::Edit> &edits) {
  double cost = sequence.getCost(), peak = sequence.getSoftPeak();
  double least = leastSaving * sequence.getSoftness(), best = noOffer;
  auto bytes = static_cast<double>(all.values[gap.value].bytes);
  double bestSaving = 0;
  size_t mark = sequence.checkpoint();
  moves.forEachMove(gap, [&] {
    double added = std::max(sequence.getCost() - cost, 0.0);
    double saving = peak - sequence.getSoftPeak();
    if (saving > least &&
        std::pair(added / saving, -saving) < std::pair(best, -bestSaving)) {
      best = added / saving;
      bestSaving = saving;
      std::span<const Sequence::Edit> made = sequence.editsSince(mark);
      edits.assign(made.begin(), made.end());
    }
    return added / bytes <= best;
  });
  return best;
}

bool Descent::makeBestMove() {
  std::vector<Sequence::Edit> edits;
  while (!offers.empty()) {
    Gap gap = offers.top().gap;
    while (!offers.empty() && offers.top().gap == gap)
      offers.pop();
    double price = findBestMove(gap, edits);
    if (price == noOffer)
      continue;
    if (!offers.empty() && price > offers.top().price * priceTolerance) {
      offers.push({price, gap});
      continue;
    }
    if (roundPrice > 0 && price > roundRise * roundPrice)
      return false;
    highestPrice = std::max(highestPrice, price);
    if (roundPrice == 0)
      roundPrice = highestPrice;

    sequence.replay(edits);
    std::vector<int> touched;
    for (const Sequence::Edit &edit : edits) {
      const Recipes::Recipe &recipe = all.recipes[edit.run.recipe];
      touched.insert(touched.end(), recipe.writes.begin(), recipe.writes.end());
      for (Recipes::Read read : recipe.reads)
        touched.push_back(read.value);
    }
    std::ranges::sort(touched);
    touched.erase(std::ranges::unique(touched).begin(), touched.end());
    for (int value : touched)
      offerGaps(value);
    return true;
  }
  return false;
}

/// Later moves can make an earlier one needless.
void Descent::undoBadBargains() {
  for (const RecipeRun &run : sequence.listRuns()) {
    if (run.recipe == all.slots[run.slot].recipe || run.bookedAt >= 0)
      continue;
    double cost = sequence.getCost(), peak = sequence.getSoftPeak();
    size_t mark = sequence.checkpoint();
    if (moves.undo(run) &&
        cost - sequence.getCost() >
            roundRise * highestPrice * (sequence.getSoftPeak() - peak))
      continue;
    sequence.rollBack(mark);
  }
}

bool Descent::startRound() {
  constexpr double leastProgress = 0.999;
  int64_t peak = sequence.getPeak();
  bool hasFallen = static_cast<double>(peak) <
                   leastProgress * static_cast<double>(leastPeak);
  // A round that ended on a rise of prices has not run out of moves.
  if (hasFallen)
    fruitlessRounds = 0;
  else if (offers.empty())
    ++fruitlessRounds;
  roundsSinceFall = hasFallen ? 0 : roundsSinceFall + 1;
  if (hasFallen)
    leastPeak = peak;
  if (peak <= 0 || fruitlessRounds >= std::ssize(softnesses) ||
      roundsSinceFall > mostRoundsSinceFall)
    return false;

  sequence.setSoftness(softnesses[fruitlessRounds] * static_cast<double>(peak));
  undoBadBargains();
  roundPeak = sequence.getPeak();
  roundPrice = 0;
  offers = {};
  for (int value = 0; value < std::ssize(all.values); ++value)
    offerGaps(value);
  return true;
}

bool Descent::advance() {
  if (static_cast<double>(sequence.getPeak()) <
          roundFall * static_cast<double>(roundPeak) &&
      !startRound())
    return false;
  while (!makeBestMove())
    if (!startRound())
      return false;
  return true;
}
