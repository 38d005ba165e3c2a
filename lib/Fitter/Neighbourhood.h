//===- Neighbourhood.h - A wider search, for small steps --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_NEIGHBOURHOOD_H
#define SHARDFIT_LIB_FITTER_NEIGHBOURHOOD_H

#include "Moves.h"

namespace shardfit {

/// Sequences that few others beat in both peak and cost.
class Neighbourhood {
public:
  Neighbourhood(const Recipes &all, Sequence &sequence, Moves &moves)
      : all(all), sequence(sequence), moves(moves) {}

  /// Keeps the sequence as it is now, if it is among the best.
  void note();
  /// Tries every move, and every undoing, on each sequence that is kept.
  void explore();
  std::vector<MeasuredRuns> takeAll();

private:
  struct Point : MeasuredRuns {
    bool isExplored = false;
  };

  int countBetter(int64_t peak, double cost) const;
  void exploreAround(const std::vector<RecipeRun> &runs);

  const Recipes &all;
  Sequence &sequence;
  Moves &moves;
  std::vector<Point> points;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_NEIGHBOURHOOD_H
