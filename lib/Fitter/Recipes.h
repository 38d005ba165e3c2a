//===- Recipes.h - Every way to make each value of a step -------*- C++ -*-===//
//
// The blocks are laid out in one row of slots: a slot for each task, two for a
// loop or branch with its blocks between, and one for the end of each block.
// Any recipe of a block may run in any slot of that block. Those in one slot
// run in the order of their numbers, which is always valid: first those that
// put a value away, then the others in the order of the step. So a slot's own
// task comes last.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_LIB_FITTER_RECIPES_H
#define SHARDFIT_LIB_FITTER_RECIPES_H

#include "shardfit/Fitter/Step.h"

#include <climits>

namespace shardfit {

struct Recipes {
  static constexpr int none = -1;

  struct Value {
    /// On the device.
    int64_t bytes = 0;
    /// Its number in its block, or that of the value that it is a copy of.
    int origin = none;
    /// Lives in a home, or on the host, so it takes nothing from the arena.
    bool isFixed = false;
    /// The last slot in which its home still holds it.
    int availableUntil = INT_MAX;
    int producer = none;
    /// Recipes, where they apply.
    int download = none, upload = none, split = none, gather = none;
  };

  struct Read {
    int value = none;
    /// The recipe may write over it.
    bool isReusable = false;
  };

  struct Recipe {
    Action action = Action::Run;
    int block = 0;
    /// None for a copy, a split, a gather, or the end of something.
    int task = none;
    std::vector<Read> reads;
    std::vector<int> writes;
    int64_t writtenBytes = 0, inPlaceBytes = 0, scratchBytes = 0;
    /// Of one run.
    double seconds = 0;
    /// What it probably adds to the step, over all the runs of its block.
    double cost = 0;
    /// It may be run again, and dropped if nothing reads it.
    bool canRepeat = false;

    bool isStore() const {
      return action == Action::Download || action == Action::Split;
    }
  };

  struct Slot {
    int recipe = none;
    /// Nothing may be added to the end of a loop or branch.
    bool isOpen = true;
    /// The compute seconds since the start of its block.
    double clock = 0;
  };

  struct Block {
    /// Its value i is value `firstValue + i`.
    int firstValue = 0;
    /// The open ones.
    std::vector<int> slots;
    double runs = 1;
  };

  Recipes(const Step &step, const Hardware &hardware, bool overlap);

  int blockOf(int slot) const { return recipes[slots[slot].recipe].block; }

  std::vector<Value> values;
  std::vector<Recipe> recipes;
  std::vector<Slot> slots;
  std::vector<Block> blocks;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_RECIPES_H
