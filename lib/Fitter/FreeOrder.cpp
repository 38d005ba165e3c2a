//===- FreeOrder.cpp - A search over all orders, for tiny steps -----------===//
//
// A best-first search from the end of the step to its start. Going that way,
// nothing has to choose what to drop: a value is live just if a run already
// placed needs it. Every ancestor of such a value must still run at least once,
// which bounds the cost that is left.
//
//===----------------------------------------------------------------------===//

#include "FreeOrder.h"

#include <bit>
#include <queue>
#include <unordered_map>

using namespace shardfit;

/// Of values, or of slots.
using Set = uint64_t;

static constexpr int none = Recipes::none;
static constexpr size_t mostSlots = 20, mostValues = 64;
static constexpr int mostTrials = 60000;
/// Whole ticks add up alike in any order, so equal costs tie exactly.
static constexpr double ticksPerSecond = 1e12;

static Set only(int member) { return Set{1} << member; }

template <typename Visit>
static void forEachMember(Set set, Visit visit) {
  for (; set != 0; set &= set - 1)
    visit(std::countr_zero(set));
}

namespace {
/// What the runs so far need from those before them.
struct Needs {
  Set onDevice = 0, onHost = 0;
  /// The tasks that run exactly once, and have not been placed.
  Set pinned = 0;

  bool operator==(const Needs &) const = default;
};

struct NeedsHash {
  size_t operator()(const Needs &needs) const {
    constexpr Set odd = 0x9e3779b97f4a7c15;
    return (needs.onDevice * odd + needs.onHost) * odd + needs.pinned;
  }
};

/// One more task, with the uploads just before it and the downloads just after.
struct Path {
  Needs needs;
  int later = none, task = none;
  Set uploads = 0, downloads = 0;
  int64_t ticks = 0, peak = 0, hostBytes = 0;
};

class FreeOrder {
public:
  FreeOrder(const Step::Block &block, const Recipes &all, int64_t hostLimit);

  std::vector<MeasuredRuns> search() &&;

private:
  struct Task {
    /// Without the values that live in homes or on the host.
    Set reads = 0, writes = 0, reusable = 0;
    /// Itself, and all that it depends on.
    Set ancestors = 0;
    /// The tasks that write over a home that it reads.
    Set overwriters = 0;
  };

  const Recipes::Recipe &recipeOf(int task) const {
    return all.recipes[all.slots[task].recipe];
  }
  int64_t ticksOf(int recipe) const {
    return std::llround(all.recipes[recipe].cost * ticksPerSecond);
  }
  void addTask(const std::vector<int> &after);
  int64_t sumBytes(Set values) const;
  int64_t sumTicks(Set slots) const;
  int64_t measureLoad(int task, Set liveAfter) const;
  bool isBeaten(const Path &path) const;
  void offer(const Path &path);
  void extend(int later, int task, Set downloads);
  MeasuredRuns listRuns(const Path &first) const;

  const Recipes &all;
  int64_t hostLimit;
  std::vector<Task> tasks;
  /// By value: the ancestors of its producer.
  std::vector<Set> ancestors;
  Set pinned = 0, offloadable = 0;

  std::vector<Path> paths;
  /// The least ticks of a whole sequence, its least peak, and the path negated.
  using Rank = std::tuple<int64_t, int64_t, int>;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue;
  /// Paths come off the queue cheapest first, so only a lower peak is news.
  std::unordered_map<Needs, int64_t, NeedsHash> leastPeaks;
  int64_t peakToBeat = INT64_MAX;
  int trialsLeft = mostTrials;
};
} // namespace

void FreeOrder::addTask(const std::vector<int> &after) {
  int index = static_cast<int>(tasks.size());
  const Recipes::Recipe &recipe = recipeOf(index);
  Task task{.ancestors = only(index)};
  for (int earlier : after)
    task.ancestors |= tasks[earlier].ancestors;
  for (Recipes::Read read : recipe.reads) {
    const Recipes::Value &value = all.values[read.value];
    task.ancestors |= ancestors[read.value];
    task.reads |= value.isFixed ? 0 : only(read.value);
    task.reusable |= read.isReusable ? only(read.value) : 0;
    if (value.availableUntil != INT_MAX && value.availableUntil != index)
      task.overwriters |= only(value.availableUntil);
  }
  for (int value : recipe.writes) {
    task.writes |= only(value);
    ancestors[value] = task.ancestors;
    offloadable |= all.values[value].bytes > 0 ? only(value) : 0;
  }
  pinned |= recipe.canRepeat ? 0 : only(index);
  tasks.push_back(task);
}

FreeOrder::FreeOrder(const Step::Block &block, const Recipes &all,
                     int64_t hostLimit)
    : all(all), hostLimit(hostLimit), ancestors(block.graph.values.size()) {
  int lastOrdered = none;
  std::vector<int> everyTask;
  for (int index = 0; index < std::ssize(block.work); ++index) {
    std::vector<int> after = block.graph.tasks[index].after;
    if (block.work[index].isOrdered) {
      if (lastOrdered != none)
        after.push_back(lastOrdered);
      lastOrdered = index;
    }
    addTask(after);
    everyTask.push_back(index);
  }
  addTask(everyTask);

  // A task that nothing reads would otherwise be lost.
  Set read = 0;
  for (const Task &task : tasks)
    read |= task.reads;
  for (int index : everyTask)
    pinned |= (tasks[index].writes & read) == 0 ? only(index) : 0;
}

int64_t FreeOrder::sumBytes(Set values) const {
  int64_t bytes = 0;
  forEachMember(values, [&](int value) { bytes += all.values[value].bytes; });
  return bytes;
}

int64_t FreeOrder::sumTicks(Set slots) const {
  int64_t ticks = 0;
  forEachMember(slots,
                [&](int slot) { ticks += ticksOf(all.slots[slot].recipe); });
  return ticks;
}

int64_t FreeOrder::measureLoad(int task, Set liveAfter) const {
  return sumBytes(liveAfter | tasks[task].reads | tasks[task].writes) +
         recipeOf(task).scratchBytes -
         std::min(recipeOf(task).inPlaceBytes,
                  sumBytes(tasks[task].reusable & ~liveAfter));
}

bool FreeOrder::isBeaten(const Path &path) const {
  auto known = leastPeaks.find(path.needs);
  return path.peak >= (known == leastPeaks.end()
                           ? peakToBeat
                           : std::min(peakToBeat, known->second));
}

void FreeOrder::offer(const Path &path) {
  const Needs &needs = path.needs;
  Set left = 0;
  forEachMember(needs.onDevice | needs.onHost,
                [&](int value) { left |= ancestors[value]; });
  forEachMember(needs.pinned, [&](int task) { left |= tasks[task].ancestors; });
  if ((left & pinned) != needs.pinned || isBeaten(path))
    return;
  // Of equals, the newest goes first, since it is nearest to the start.
  queue.emplace(path.ticks + sumTicks(left), path.peak,
                -static_cast<int>(paths.size()));
  paths.push_back(path);
}

/// Offers the task with each set of its reads uploaded.
void FreeOrder::extend(int later, int task, Set downloads) {
  Path base = paths[later];
  base.later = later;
  base.task = task;
  base.downloads = downloads;
  base.ticks += ticksOf(all.slots[task].recipe);
  base.peak = std::max(base.peak, measureLoad(task, base.needs.onDevice));
  if (base.peak >= peakToBeat)
    return;
  base.needs = {(base.needs.onDevice & ~tasks[task].writes) | tasks[task].reads,
                base.needs.onHost & ~downloads,
                base.needs.pinned & ~only(task)};

  Set choices = hostLimit > 0 ? tasks[task].reads & offloadable : 0;
  Set uploads = 0;
  do {
    Path path = base;
    path.uploads = uploads;
    path.needs.onDevice &= ~uploads;
    path.needs.onHost |= uploads;
    forEachMember(uploads, [&](int value) {
      path.ticks += ticksOf(all.values[value].upload);
    });
    // A download is paid for as soon as it is certain.
    forEachMember(uploads & ~base.needs.onHost, [&](int value) {
      path.ticks += ticksOf(all.values[value].download);
      path.hostBytes += all.values[value].bytes;
    });
    if (path.hostBytes <= std::max<int64_t>(hostLimit, 0))
      offer(path);
    uploads = (uploads - choices) & choices;
  } while (--trialsLeft > 0 && uploads != 0);
}

MeasuredRuns FreeOrder::listRuns(const Path &first) const {
  MeasuredRuns result{
      first.peak,
      static_cast<double>(first.ticks - sumTicks(tasks.back().ancestors)) /
          ticksPerSecond};
  auto add = [&](int recipe) {
    result.runs.push_back({static_cast<int>(result.runs.size()), recipe,
                           all.recipes[recipe].cost});
  };
  for (const Path *path = &first; path->later != none;
       path = &paths[path->later]) {
    forEachMember(path->uploads, [&](int v) { add(all.values[v].upload); });
    add(all.slots[path->task].recipe);
    forEachMember(path->downloads, [&](int v) { add(all.values[v].download); });
  }
  return result;
}

std::vector<MeasuredRuns> FreeOrder::search() && {
  // Starting from a peak that no order avoids makes more paths tie.
  Path end{{.pinned = pinned}};
  for (int task = 0; task < std::ssize(tasks); ++task)
    end.peak = std::max(end.peak, measureLoad(task, 0));
  offer(end);

  std::vector<MeasuredRuns> found;
  while (!queue.empty() && trialsLeft > 0 && peakToBeat > end.peak) {
    int index = -std::get<2>(queue.top());
    queue.pop();
    Path path = paths[index];
    const Needs &needs = path.needs;
    if (isBeaten(path))
      continue;
    leastPeaks[needs] = path.peak;
    if (needs == Needs()) {
      peakToBeat = path.peak;
      found.push_back(listRuns(path));
      continue;
    }
    for (int task = 0; task < std::ssize(tasks); ++task) {
      Set stored = tasks[task].writes & needs.onHost;
      Set used = tasks[task].writes & needs.onDevice;
      if ((tasks[task].overwriters & needs.pinned) != 0)
        continue;
      if ((stored | used | (needs.pinned & only(task))) != 0)
        extend(index, task, stored);
      // An earlier run may make the copy, to serve earlier uploads too.
      if (stored != 0 && used != 0)
        extend(index, task, 0);
    }
  }
  return found;
}

std::vector<MeasuredRuns> shardfit::searchFreeOrder(const Step &step,
                                                    const Recipes &all,
                                                    int64_t hostLimit) {
  const Step::Block &body = step.blocks.front();
  if (step.blocks.size() > 1 || all.slots.size() > mostSlots ||
      body.graph.values.size() > mostValues)
    return {};
  return FreeOrder(body, all, hostLimit).search();
}
