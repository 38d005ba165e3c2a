//===- Descent.h - Lowers the peak, the best bargain first ------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_DESCENT_H
#define SHARDFIT_LIB_FITTER_DESCENT_H

#include "Moves.h"

#include <queue>

namespace shardfit {

class Descent {
public:
  Descent(const Recipes &all, Sequence &sequence, Moves &moves)
      : all(all), sequence(sequence), moves(moves) {}

  /// Makes one move. False when none is left that lowers the peak.
  bool advance();

private:
  /// The seconds that a move adds for each byte of peak that it saves.
  struct Offer {
    double price = 0;
    Gap gap;

    auto operator<=>(const Offer &) const = default;
  };

  bool startRound();
  void undoBadBargains();
  void offerGaps(int value);
  double findBestMove(const Gap &gap, std::vector<Sequence::Edit> &edits);
  bool makeBestMove();

  const Recipes &all;
  Sequence &sequence;
  Moves &moves;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;

  /// A round weighs the offers against one profile of memory.
  int64_t roundPeak = INT64_MAX, leastPeak = INT64_MAX;
  /// The price of the round's first move, and the highest so far.
  double roundPrice = 0, highestPrice = 0;
  int fruitlessRounds = 0, roundsSinceFall = 0;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_DESCENT_H
