//===- Recipes.cpp - Every way to make each value of a step ---------------===//

#include "Recipes.h"

#include "../Solvers/HomeClaims.h"

#include "shardfit/Sharding/CostModel.h"

#include <algorithm>
#include <array>
#include <numeric>

using namespace shardfit;

static constexpr int none = Recipes::none;
/// Even on an idle stream a transfer is not free: it needs room to start early.
static constexpr double leastExposure = 0.15;
/// Casts and transposes of an argument can run early along with its transfer.
static constexpr int deepestPreparation = 2;

namespace {
class RecipeBuilder {
public:
  RecipeBuilder(const Step &step, const Hardware &hardware, bool overlap,
                Recipes &all)
      : step(step), hardware(hardware), overlap(overlap), all(all) {}

  void run();

private:
  using Busy = std::array<double, streamCount>;

  Busy measureBusy(const Step::Work &work) const;
  Busy measureBusy(int block) const;
  int addValue(Recipes::Value value);
  int addRecipe(Recipes::Recipe recipe);
  int addCopy(Action action, int block, int from, int to, double seconds,
              double exposure = 1);
  void addValues(int block);
  void addStores(int block);
  void addRestores(int block, int value, const Busy &exposures);
  Recipes::Recipe describeTask(int block, int task) const;
  void addSlot(Recipes::Recipe recipe, double clock, bool isOpen = true);
  void addBlock(int block, double runs);

  const Step &step;
  const Hardware &hardware;
  bool overlap;
  Recipes &all;
};
} // namespace

RecipeBuilder::Busy RecipeBuilder::measureBusy(const Step::Work &work) const {
  Busy busy{};
  busy[static_cast<size_t>(work.stream)] = work.seconds;
  for (int inner : work.blocks)
    std::ranges::transform(
        busy, measureBusy(inner), busy.begin(), [&](double sum, double once) {
          return sum + once * static_cast<double>(work.tripCount);
        });
  return busy;
}

RecipeBuilder::Busy RecipeBuilder::measureBusy(int block) const {
  Busy busy{};
  for (const Step::Work &work : step.blocks[block].work)
    std::ranges::transform(busy, measureBusy(work), busy.begin(), std::plus());
  return busy;
}

int RecipeBuilder::addValue(Recipes::Value value) {
  all.values.push_back(value);
  return static_cast<int>(all.values.size()) - 1;
}

int RecipeBuilder::addRecipe(Recipes::Recipe recipe) {
  for (int value : recipe.writes)
    recipe.writtenBytes += all.values[value].bytes;
  all.recipes.push_back(std::move(recipe));
  return static_cast<int>(all.recipes.size()) - 1;
}

int RecipeBuilder::addCopy(Action action, int block, int from, int to,
                           double seconds, double exposure) {
  return addRecipe({.action = action,
                    .block = block,
                    .reads = {{from}},
                    .writes = {to},
                    .seconds = seconds,
                    .cost = seconds * exposure,
                    .canRepeat = true});
}

/// `availableUntil` is left as a task of the block, until that has its slot.
void RecipeBuilder::addValues(int block) {
  const TaskGraph &graph = step.blocks[block].graph;
  std::vector<int> order(graph.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<ValueUse> uses = findValueUses(graph, order);
  HomeClaims claims = claimHomes(graph, order, uses);

  all.blocks[block].firstValue = static_cast<int>(all.values.size());
  for (int index = 0; index < std::ssize(graph.values); ++index) {
    const ValueUse &use = uses[index];
    Recipes::Value value{.origin = index, .isFixed = true};
    if (claims.homeOf[index] != none)
      value.availableUntil = use.needed;
    else if (use.inputHome != none && graph.homes[use.inputHome].output != none)
      value.availableUntil =
          std::max({use.needed, claims.keptFrom[use.inputHome], 0});
    else if (use.inputHome == none &&
             graph.values[index].memory == Memory::Device)
      value = {.bytes = graph.values[index].bytes, .origin = index};
    addValue(value);
  }
}

void RecipeBuilder::addStores(int block) {
  const Step::Block &source = step.blocks[block];
  auto addDownload = [&](int value) {
    int copy = addValue({.origin = all.values[value].origin});
    all.values[value].download =
        addCopy(Action::Download, block, value, copy,
                hostCopySeconds(hardware, all.values[value].bytes));
  };
  for (int index = 0; index < std::ssize(source.graph.values); ++index) {
    int value = all.blocks[block].firstValue + index;
    int64_t bytes = all.values[value].bytes;
    if (bytes == 0)
      continue;
    addDownload(value);
    if (source.replications.empty() || source.replications[index].parts == 1)
      continue;
    bytes /= source.replications[index].parts;
    int piece = addValue({.bytes = bytes, .origin = index});
    all.values[value].split = addCopy(Action::Split, block, value, piece,
                                      kernelSeconds(hardware, 2 * bytes));
    addDownload(piece);
  }
}

void RecipeBuilder::addRestores(int block, int value, const Busy &exposures) {
  if (int split = all.values[value].split; split != none) {
    int piece = all.recipes[split].writes.front();
    addRestores(block, piece, exposures);
    const Step::Replication &replication =
        step.blocks[block].replications[all.values[value].origin];
    all.values[value].gather =
        addCopy(Action::Gather, block, piece, value, replication.gatherSeconds,
                exposures[static_cast<size_t>(replication.stream)]);
  }
  if (int download = all.values[value].download; download != none)
    all.values[value].upload =
        addCopy(Action::Upload, block, all.recipes[download].writes.front(),
                value, all.recipes[download].seconds);
}

Recipes::Recipe RecipeBuilder::describeTask(int block, int task) const {
  const TaskGraph::Task &source = step.blocks[block].graph.tasks[task];
  const Step::Work &work = step.blocks[block].work[task];
  int first = all.blocks[block].firstValue;
  Recipes::Recipe recipe{.block = block,
                         .task = task,
                         .scratchBytes = source.scratchBytes,
                         .seconds = work.seconds,
                         .cost = work.seconds,
                         .canRepeat = work.canRepeat && work.blocks.empty() &&
                                      !work.isOrdered &&
                                      !source.writes.empty()};
  for (int value : source.reads)
    if (std::ranges::count(recipe.reads, first + value,
                           &Recipes::Read::value) == 0)
      recipe.reads.push_back({first + value});
  for (int value : source.writes) {
    recipe.writes.push_back(first + value);
    recipe.canRepeat &= !all.values[first + value].isFixed;
  }
  std::vector<bool> isCounted(source.writes.size());
  for (const TaskGraph::InPlace &link : source.inPlace) {
    int read = source.reads[link.read];
    recipe.canRepeat &= !link.required;
    if (std::ranges::count(source.reads, read) == 1)
      std::ranges::find(recipe.reads, first + read, &Recipes::Read::value)
          ->isReusable = true;
    if (!isCounted[link.write])
      recipe.inPlaceBytes += all.values[recipe.writes[link.write]].bytes;
    isCounted[link.write] = true;
  }
  return recipe;
}

void RecipeBuilder::addSlot(Recipes::Recipe recipe, double clock, bool isOpen) {
  if (isOpen)
    all.blocks[recipe.block].slots.push_back(
        static_cast<int>(all.slots.size()));
  int index = addRecipe(std::move(recipe));
  for (int value : all.recipes[index].writes)
    all.values[value].producer = index;
  all.slots.push_back({index, isOpen, clock});
}

void RecipeBuilder::addBlock(int block, double runs) {
  const Step::Block &source = step.blocks[block];
  int first = all.blocks[block].firstValue;
  all.blocks[block].runs = runs;
  Busy exposures = measureBusy(block);
  double computeSeconds = exposures.front(), clock = 0;
  for (double &busy : exposures)
    busy = overlap && busy < computeSeconds
               ? std::max(leastExposure, busy / computeSeconds)
               : 1;

  std::vector<int> depths(source.graph.values.size());
  for (int task = 0; task < std::ssize(source.work); ++task) {
    const Step::Work &work = source.work[task];
    int depth = 0;
    for (int value : source.graph.tasks[task].reads)
      depth = std::max(depth, depths[value]);
    for (int value : source.graph.tasks[task].writes) {
      depths[value] = depth + 1;
      addRestores(block, first + value, exposures);
    }
    Recipes::Recipe recipe = describeTask(block, task);
    if (depth <= deepestPreparation)
      recipe.cost *= exposures[static_cast<size_t>(work.stream)];
    addSlot(recipe, clock);
    // A task that may repeat may also be put off, past those that follow it.
    for (int earlier : source.graph.tasks[task].after)
      all.recipes[all.slots[all.blocks[block].slots[earlier]].recipe]
          .canRepeat = false;

    // A copy stays in flight across a loop only if the loop makes none.
    Busy busy = measureBusy(work);
    if (busy[static_cast<size_t>(Stream::Upload)] +
            busy[static_cast<size_t>(Stream::Download)] ==
        0)
      clock += busy.front();
    if (work.blocks.empty())
      continue;
    for (int inner : work.blocks)
      addBlock(inner, runs * static_cast<double>(work.tripCount));
    Recipes::Recipe end{.block = block};
    for (Recipes::Read read : recipe.reads)
      if (!read.isReusable)
        end.reads.push_back({read.value});
    for (int value : recipe.writes)
      end.reads.push_back({value});
    addSlot(std::move(end), clock, /*isOpen=*/false);
  }

  Recipes::Recipe end{.block = block};
  std::vector<bool> isListed(source.graph.values.size());
  for (const TaskGraph::Home &home : source.graph.homes) {
    if (home.output == none || isListed[home.output])
      continue;
    isListed[home.output] = true;
    end.reads.push_back({first + home.output});
  }
  addSlot(std::move(end), clock);

  for (size_t index = 0; index < source.graph.values.size(); ++index)
    if (int &until = all.values[first + index].availableUntil; until != INT_MAX)
      until = all.blocks[block].slots[until];
}

void RecipeBuilder::run() {
  int blockCount = static_cast<int>(step.blocks.size());
  all.blocks.resize(blockCount);
  for (int block = 0; block < blockCount; ++block) {
    addValues(block);
    addStores(block);
  }
  addBlock(0, 1);
  for (Recipes::Recipe &recipe : all.recipes)
    recipe.cost *= all.blocks[recipe.block].runs;
}

Recipes::Recipes(const Step &step, const Hardware &hardware, bool overlap) {
  RecipeBuilder(step, hardware, overlap, *this).run();
}
