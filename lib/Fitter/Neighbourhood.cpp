//===- Neighbourhood.cpp - A wider search, for small steps ----------------===//

#include "Neighbourhood.h"

using namespace shardfit;

/// The best often lies one move past a sequence that a few others beat.
static constexpr int mostBetter = 12;
static constexpr int mostExplored = 200;
/// As a share of the peak.
static constexpr double softness = 0.06;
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
    points.push_back({{peak, cost, std::move(runs)}});
}

void Neighbourhood::exploreAround(const std::vector<RecipeRun> &runs) {
  sequence.assign(runs);
  // The descent's last softness would overflow at a much higher peak.
  sequence.setSoftness(softness * static_cast<double>(sequence.getPeak()) + 1);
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

std::vector<MeasuredRuns> Neighbourhood::takeAll() {
  return {std::move_iterator(points.begin()), std::move_iterator(points.end())};
}
