//===- Moves.h - The ways to let go of a value for a while ------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_MOVES_H
#define SHARDFIT_LIB_FITTER_MOVES_H

#include "Sequence.h"

#include "shardfit/Fitter/Ladder.h"

namespace shardfit {

/// A value lies unused on the device from its previous event until this read.
struct Gap {
  int value = 0, slot = 0, recipe = 0;

  auto operator<=>(const Gap &) const = default;
};

class Moves {
public:
  /// Called with each move made. False asks for no costlier move of that kind.
  using Visit = std::function<bool()>;

  Moves(const Recipes &all, Sequence &sequence, const LadderOptions &options);

  void appendGaps(int value, std::vector<Gap> &gaps) const;
  /// The event before the gap, if the gap is still there.
  std::optional<Sequence::Event> findStart(const Gap &gap) const;
  /// Seldom more than the cost of any move, and far quicker to find.
  double guessCost(const Gap &gap, const Sequence::Event &start) const;

  /// Makes each move in turn, and takes it back.
  void forEachMove(const Gap &gap, const Visit &visit);
  /// Keeps the earlier value instead of this run's, if there is one.
  bool undo(const RecipeRun &run);

private:
  struct Chain {
    int slot = 0;
    /// An ancestor that would be made again later is made here instead.
    bool pullsForward = false;
    bool hasPulled = false;
    /// The values that it keeps longer than they would be kept without it.
    std::vector<int> extended;
    /// A home was overwritten after this slot, too soon for the chain.
    int retrySlot = Recipes::none;
  };

  double measureWorth(int value) const;
  double hiddenCost(int value) const;
  int findSlot(int block, double clock, bool atOrAfter) const;
  int findNextSlot(int recipe, int slot) const;
  std::optional<RecipeRun> bookDownload(int value, int nextSlot) const;
  std::optional<RecipeRun> bookUpload(int value, int after, int slot) const;
  RecipeRun runAt(int slot, int recipe) const {
    return {slot, recipe, all.recipes[recipe].cost};
  }

  bool addToChain(int recipe, Chain &chain);
  bool restoreAncestor(int value, Chain &chain);
  bool growChain(Chain &chain, double leastWeight);
  void recompute(const Gap &gap, int after, int slot, const Visit &visit);
  void uploadBefore(const Gap &gap, int after, const Visit &visit);
  void downloadAfter(const Gap &gap, int after, const Visit &visit);
  void moveDownload(int recipe, int from, int to);
  void offload(const Gap &gap, int after, const Visit &visit);
  void hurryDownload(const Gap &gap, int after, const Visit &visit);
  void keepSplit(const Gap &gap, int after, const Visit &visit);

  const Recipes &all;
  Sequence &sequence;
  const LadderOptions &options;
  /// By value: the seconds that it would take to make it again.
  std::vector<double> worths;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_MOVES_H
