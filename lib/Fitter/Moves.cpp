//===- Moves.cpp - The ways to let go of a value for a while --------------===//

#include "Moves.h"

using namespace shardfit;

static constexpr int none = Recipes::none;
static constexpr int longestChain = 48;
/// An ancestor that weighs less than this beside the value is simply kept.
static constexpr double negligibleWeight = 1.0 / 64;
/// A hidden copy costs little, but should lose to doing nothing.
static constexpr double hiddenCopyShare = 1e-4;

Moves::Moves(const Recipes &all, Sequence &sequence,
             const LadderOptions &options)
    : all(all), sequence(sequence), options(options) {
  for (int value = 0; value < std::ssize(all.values); ++value)
    worths.push_back(measureWorth(value));
  for (const Recipes::Recipe &recipe : all.recipes)
    if (recipe.action == Action::Split)
      worths[recipe.writes.front()] = worths[recipe.reads.front().value];
}

/// Counts the ancestors that are gone by the value's last use.
double Moves::measureWorth(int value) const {
  if (all.values[value].bytes == 0 || sequence.eventsOf(value).empty())
    return 0;
  int lastUse = sequence.eventsOf(value).back().slot;
  std::vector<int> chain{all.values[value].producer};
  double seconds = 0;
  for (size_t next = 0; next < chain.size() && next < longestChain; ++next) {
    const Recipes::Recipe &recipe = all.recipes[chain[next]];
    if (!recipe.canRepeat)
      return seconds + 2 * all.recipes[all.values[value].download].seconds;
    seconds += recipe.seconds;
    for (Recipes::Read read : recipe.reads) {
      std::span<const Sequence::Event> events = sequence.eventsOf(read.value);
      if (!events.empty() && events.back().slot < lastUse &&
          std::ranges::count(chain, events.front().recipe) == 0)
        chain.push_back(events.front().recipe);
    }
  }
  return seconds;
}

/// The link goes first to the values that are dearest to make again.
double Moves::hiddenCost(int value) const {
  const Recipes::Recipe &copy = all.recipes[all.values[value].download];
  return copy.cost * hiddenCopyShare /
         std::max(worths[value] / copy.seconds, 0.01);
}

void Moves::appendGaps(int value, std::vector<Gap> &gaps) const {
  if (all.values[value].bytes == 0)
    return;
  std::span<const Sequence::Event> events = sequence.eventsOf(value);
  for (size_t i = 1; i < events.size(); ++i)
    if (!events[i].isWrite && events[i - 1].slot < events[i].slot &&
        all.slots[events[i].slot].isOpen)
      gaps.push_back({value, events[i].slot, events[i].recipe});
}

std::optional<Sequence::Event> Moves::findStart(const Gap &gap) const {
  if (!sequence.contains(gap.slot, gap.recipe))
    return std::nullopt;
  Sequence::Event start = sequence.eventsOf(
      gap.value)[sequence.findEvent(gap.value, gap.slot, gap.recipe) - 1];
  return start.slot < gap.slot ? std::optional(start) : std::nullopt;
}

double Moves::guessCost(const Gap &gap, const Sequence::Event &start) const {
  const Recipes::Value &value = all.values[gap.value];
  // A run that nothing has read yet just moves.
  if (start.isWrite && all.recipes[start.recipe].canRepeat)
    return 0;
  double cost = all.recipes[value.download].cost;
  if (options.overlap) {
    std::optional<RecipeRun> upload =
        bookUpload(gap.value, start.slot, gap.slot);
    if (upload)
      cost = upload->cost;
  }
  if (value.producer != none && all.recipes[value.producer].canRepeat)
    cost = std::min(cost, all.recipes[value.producer].cost);
  if (value.gather != none)
    cost = std::min(cost, all.recipes[value.gather].cost);
  return cost;
}

/// The open slot of a block that is nearest to a time, on one side; or none.
int Moves::findSlot(int block, double clock, bool atOrAfter) const {
  const std::vector<int> &slots = all.blocks[block].slots;
  auto clockOf = [&](int slot) { return all.slots[slot].clock; };
  if (atOrAfter) {
    auto found = std::ranges::lower_bound(slots, clock, {}, clockOf);
    return found == slots.end() ? none : *found;
  }
  auto found = std::ranges::upper_bound(slots, clock, {}, clockOf);
  return found == slots.begin() ? none : *std::prev(found);
}

/// The first slot after `slot` in which a recipe may run. It is past the blocks
/// of a loop or branch.
int Moves::findNextSlot(int recipe, int slot) const {
  return *std::ranges::upper_bound(all.blocks[all.recipes[recipe].block].slots,
                                   slot);
}

std::optional<RecipeRun> Moves::bookDownload(int value, int nextSlot) const {
  int recipe = all.values[value].download;
  const Recipes::Recipe &copy = all.recipes[recipe];
  double start = sequence.findFreeLink(recipe, all.slots[nextSlot].clock);
  int slot = findSlot(copy.block, start + copy.seconds, /*atOrAfter=*/true);
  if (slot < nextSlot)
    return std::nullopt;
  return RecipeRun{slot, recipe, hiddenCost(value), start};
}

std::optional<RecipeRun> Moves::bookUpload(int value, int after,
                                           int slot) const {
  int recipe = all.values[value].upload;
  double start = sequence.findFreeLink(recipe, all.slots[slot].clock);
  int early = findSlot(all.recipes[recipe].block, start, /*atOrAfter=*/false);
  if (early <= after || early >= slot)
    return std::nullopt;
  return RecipeRun{early, recipe, hiddenCost(value), start};
}

bool Moves::addToChain(int recipe, Chain &chain) {
  const Recipes::Recipe &made = all.recipes[recipe];
  if (!made.canRepeat || sequence.contains(chain.slot, recipe))
    return false;
  for (Recipes::Read read : made.reads) {
    const Recipes::Value &value = all.values[read.value];
    if (value.availableUntil < chain.slot) {
      chain.retrySlot = std::max(chain.retrySlot, value.availableUntil);
      return false;
    }
  }
  // An ancestor's own run may have moved past this slot.
  for (Recipes::Read read : made.reads)
    if (!all.values[read.value].isFixed &&
        sequence.findEvent(read.value, chain.slot, recipe) == 0)
      return false;

  sequence.add(runAt(chain.slot, recipe));
  for (Recipes::Read read : made.reads)
    if (all.values[read.value].bytes > 0)
      chain.extended.push_back(read.value);
  return true;
}

/// Brings a value back in the way that it is brought back later, if it is.
bool Moves::restoreAncestor(int value, Chain &chain) {
  const Recipes::Value &ancestor = all.values[value];
  std::span<const Sequence::Event> events = sequence.eventsOf(value);
  size_t next = sequence.findEvent(value, chain.slot + 1, 0);
  std::optional<Sequence::Event> later;
  if (next < events.size() && events[next].isWrite)
    later = events[next];

  int recipe = later ? later->recipe : ancestor.producer;
  if (recipe == none)
    return false;
  if (recipe == ancestor.upload && options.overlap) {
    int copy = all.recipes[recipe].reads.front().value;
    int after =
        std::max(events[sequence.findEvent(value, chain.slot, 0) - 1].slot,
                 sequence.eventsOf(copy).front().slot);
    std::optional<RecipeRun> upload = bookUpload(value, after, chain.slot);
    if (upload)
      sequence.add(*upload);
    else if (!addToChain(recipe, chain))
      return false;
  } else if (!addToChain(recipe, chain)) {
    return false;
  }
  if (later && chain.pullsForward) {
    sequence.remove(later->slot, later->recipe);
    chain.hasPulled = true;
  }
  return true;
}

/// Makes the heaviest of the values that the chain keeps alive again too.
bool Moves::growChain(Chain &chain, double leastWeight) {
  while (true) {
    int heaviest = none;
    double mostWeight = leastWeight;
    for (int value : chain.extended) {
      std::span<const Sequence::Event> events = sequence.eventsOf(value);
      size_t first = sequence.findEvent(value, chain.slot, 0);
      size_t next = sequence.findEvent(value, chain.slot + 1, 0);
      if (first == 0 || first == next || events[first].isWrite ||
          all.recipes[events[first].recipe].isStore() ||
          (next < events.size() && !events[next].isWrite))
        continue;
      double weight = static_cast<double>(all.values[value].bytes) *
                      sequence.getShare(events[first - 1].slot, chain.slot);
      if (weight > mostWeight) {
        mostWeight = weight;
        heaviest = value;
      }
    }
    if (heaviest == none)
      return false;
    std::erase(chain.extended, heaviest);
    if (restoreAncestor(heaviest, chain))
      return true;
  }
}

void Moves::recompute(const Gap &gap, int after, int slot, const Visit &visit) {
  const Recipes::Value &value = all.values[gap.value];
  double leastWeight = negligibleWeight * static_cast<double>(value.bytes) *
                       sequence.getShare(after, slot);
  int retrySlot = none;
  for (bool pullsForward : {true, false}) {
    size_t mark = sequence.checkpoint();
    Chain chain{slot, pullsForward};
    if (addToChain(value.producer, chain))
      for (int length = 1; visit() && length < longestChain; ++length)
        if (!growChain(chain, leastWeight))
          break;
    sequence.rollBack(mark);
    retrySlot = std::max(retrySlot, chain.retrySlot);
    if (!chain.hasPulled)
      break;
  }
  if (retrySlot > after)
    recompute(gap, after, retrySlot, visit);
}

void Moves::uploadBefore(const Gap &gap, int after, const Visit &visit) {
  size_t mark = sequence.checkpoint();
  std::optional<RecipeRun> hidden =
      options.overlap ? bookUpload(gap.value, after, gap.slot) : std::nullopt;
  RecipeRun exposed = runAt(gap.slot, all.values[gap.value].upload);
  for (const std::optional<RecipeRun> &upload :
       {hidden, std::optional(exposed)}) {
    if (!upload)
      continue;
    sequence.add(*upload);
    visit();
    sequence.rollBack(mark);
  }
}

/// Tries a download that nothing hides, as late as it can be.
void Moves::downloadAfter(const Gap &gap, int after, const Visit &visit) {
  int recipe = all.values[gap.value].download;
  auto tryAt = [&](int slot) {
    size_t mark = sequence.checkpoint();
    sequence.add(runAt(slot, recipe));
    uploadBefore(gap, std::max(after, slot), visit);
    sequence.rollBack(mark);
  };
  tryAt(findNextSlot(recipe, after));

  // With the copy made first, the last reader may write over the value.
  std::span<const Sequence::Event> events = sequence.eventsOf(gap.value);
  size_t last = sequence.findEvent(gap.value, gap.slot, gap.recipe) - 1;
  if (events[last].isReusable && sequence.findEvent(gap.value, after, 0) > 0)
    tryAt(after);
}

void Moves::offload(const Gap &gap, int after, const Visit &visit) {
  const Recipes::Value &value = all.values[gap.value];
  std::span<const Sequence::Event> copies =
      sequence.eventsOf(all.recipes[value.download].writes.front());
  size_t mark = sequence.checkpoint();
  if (!copies.empty()) {
    // A later gap may have its copy made too late for this one.
    int slot = copies.front().slot, next = findNextSlot(value.download, after);
    if (slot > next)
      moveDownload(value.download, slot, next);
    uploadBefore(gap, std::max(after, std::min(slot, next)), visit);
    sequence.rollBack(mark);
    return;
  }
  if (sequence.getHostBytes() + value.bytes > options.hostLimit)
    return;

  std::span<const Sequence::Event> events = sequence.eventsOf(gap.value);
  size_t made = sequence.findEvent(gap.value, gap.slot, gap.recipe) - 1;
  while (!events[made].isWrite)
    --made;
  std::optional<RecipeRun> hidden =
      options.overlap ? bookDownload(gap.value, findNextSlot(value.download,
                                                             events[made].slot))
                      : std::nullopt;
  if (hidden && hidden->slot < gap.slot) {
    sequence.add(*hidden);
    uploadBefore(gap, std::max(after, hidden->slot), visit);
    sequence.rollBack(mark);
    if (hidden->slot <= findNextSlot(value.download, after))
      return;
  }
  downloadAfter(gap, after, visit);
}

void Moves::moveDownload(int recipe, int from, int to) {
  sequence.add(runAt(to, recipe));
  sequence.remove(from, recipe);
}

/// Waits for a download, instead of keeping its source until the link is free.
void Moves::hurryDownload(const Gap &gap, int after, const Visit &visit) {
  int next = findNextSlot(gap.recipe, after);
  if (next >= gap.slot)
    return;
  size_t mark = sequence.checkpoint();
  moveDownload(gap.recipe, gap.slot, next);
  visit();
  sequence.rollBack(mark);
}

void Moves::keepSplit(const Gap &gap, int after, const Visit &visit) {
  const Recipes::Value &value = all.values[gap.value];
  int piece = all.recipes[value.split].writes.front();
  size_t mark = sequence.checkpoint();
  if (sequence.eventsOf(piece).empty())
    sequence.add(runAt(findNextSlot(value.split, after), value.split));
  if (sequence.findEvent(piece, gap.slot, value.gather) > 0) {
    sequence.add(runAt(gap.slot, value.gather));
    visit();
  }
  sequence.rollBack(mark);
}

void Moves::forEachMove(const Gap &gap, const Visit &visit) {
  std::optional<Sequence::Event> start = findStart(gap);
  if (!start)
    return;
  const Recipes::Value &value = all.values[gap.value];
  if (gap.recipe == value.download)
    hurryDownload(gap, start->slot, visit);
  if (all.recipes[gap.recipe].isStore())
    return;
  offload(gap, start->slot, visit);
  if (value.split != none)
    keepSplit(gap, start->slot, visit);
  if (value.producer != none)
    recompute(gap, start->slot, gap.slot, visit);
}

bool Moves::undo(const RecipeRun &run) {
  const Recipes::Recipe &recipe = all.recipes[run.recipe];
  if (!recipe.canRepeat || !sequence.contains(run.slot, run.recipe) ||
      std::ranges::any_of(recipe.writes, [&](int value) {
        return sequence.findEvent(value, run.slot, run.recipe) == 0;
      }))
    return false;
  sequence.remove(run.slot, run.recipe);
  return true;
}
