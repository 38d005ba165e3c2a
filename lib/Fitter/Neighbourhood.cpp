//===- Neighbourhood.cpp - A wider search, for small steps ----------------===//

#include "Neighbourhood.h"

using namespace shardfit;

/// The best often lies one move past a sequence that a few others beat.
static constexpr int mostBetter = 12;
static constexpr int mostExplored = 200;
static constexpr double rounding = 1e-15;

int Neighbourhood::countBetter(int64_t peak, double cost) const {
  return static_cast<int>(std::ranges::count_if(points, [&](const Point &p) {
    return p.peak <= peak && p.cost <= cost + rounding;
  }));
}

void Neighbourhood::note() {
  int64_t peak = sequence.getPeak();
  double cost = sequence.getCost();
  if (countBetter(peak, cost) > mostBetter)
    return;
  std::vector<RecipeRun> runs = sequence.listRuns();
  if (std::ranges::count(points, runs, &Point::runs) == 0)
    points.push_back({peak, cost, std::move(runs)});
}

void Neighbourhood::exploreAround(const std::vector<RecipeRun> &runs) {
  sequence.assign(runs);
  std::vector<Gap> gaps;
  for (int value = 0; value < std::ssize(all.values); ++value)
    moves.appendGaps(value, gaps);
  for (const Gap &gap : gaps)
    moves.forEachMove(gap, [&] {
      note();
      return true;
    });
  for (const RecipeRun &run : runs) {
    size_t mark = sequence.checkpoint();
    if (moves.undo(run))
      note();
    sequence.rollBack(mark);
  }
}

void Neighbourhood::explore() {
  for (int explored = 0; explored < mostExplored; ++explored) {
    Point *next = nullptr;
    int fewest = INT_MAX;
    for (Point &point : points) {
      int better =
          point.isExplored ? INT_MAX : countBetter(point.peak, point.cost);
      if (better < fewest) {
        fewest = better;
        next = &point;
      }
    }
    if (next == nullptr)
      return;
    next->isExplored = true;
    exploreAround(std::vector(next->runs));
  }
}

std::vector<std::vector<RecipeRun>> Neighbourhood::takeBest() {
  std::ranges::sort(points, {}, [](const Point &point) {
    return std::pair(point.peak, point.cost);
  });
  std::vector<std::vector<RecipeRun>> best;
  double cheapest = HUGE_VAL;
  for (Point &point : points) {
    if (point.cost >= cheapest - rounding)
      continue;
    cheapest = point.cost;
    best.push_back(std::move(point.runs));
  }
  std::ranges::reverse(best);
  return best;
}
