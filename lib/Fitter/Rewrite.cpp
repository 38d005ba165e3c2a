//===- Rewrite.cpp - From runs of recipes back to a step ------------------===//

#include "Rewrite.h"

using namespace shardfit;

static constexpr int none = TaskGraph::none;

/// A hidden download is listed where it ends, and is issued where it starts.
static std::vector<RecipeRun> orderForIssue(const Recipes &all,
                                            std::span<const RecipeRun> runs) {
  std::vector<RecipeRun> ordered(runs.begin(), runs.end());
  std::vector<int> readyAt(all.values.size());
  for (RecipeRun &run : ordered) {
    const Recipes::Recipe &recipe = all.recipes[run.recipe];
    if (recipe.action == Action::Download && run.bookedAt >= 0) {
      const std::vector<int> &slots = all.blocks[recipe.block].slots;
      auto start = std::ranges::partition_point(slots, [&](int slot) {
        return all.slots[slot].clock < run.bookedAt ||
               slot < readyAt[recipe.reads.front().value];
      });
      if (start != slots.end())
        run.slot = std::min(run.slot, *start);
    }
    for (int value : recipe.writes)
      readyAt[value] = run.slot + 1;
  }
  std::ranges::sort(ordered, {}, [](const RecipeRun &run) {
    return std::pair(run.slot, run.recipe);
  });
  return ordered;
}

static Step::Work describeCopy(const Step::Block &source,
                               const Recipes::Recipe &recipe, int origin) {
  Step::Work work{.seconds = recipe.seconds,
                  .isTransfer = recipe.action != Action::Split,
                  .action = recipe.action,
                  .origin = origin};
  if (recipe.action == Action::Download)
    work.stream = Stream::Download;
  else if (recipe.action == Action::Upload)
    work.stream = Stream::Upload;
  else if (recipe.action == Action::Gather)
    work.stream = source.replications[origin].stream;
  return work;
}

Step shardfit::rewriteStep(const Step &step, const Recipes &all,
                           std::span<const RecipeRun> runs) {
  // A value's first run keeps the value's number.
  Step result;
  std::vector<int> latest(all.values.size(), none);
  for (size_t index = 0; index < step.blocks.size(); ++index) {
    const Step::Block &source = step.blocks[index];
    result.blocks.push_back(
        {.graph = {.values = source.graph.values, .homes = source.graph.homes},
         .bindings = source.bindings});
    for (const TaskGraph::Home &home : source.graph.homes)
      if (home.input != none)
        latest[all.blocks[index].firstValue + home.input] = home.input;
  }

  for (const RecipeRun &run : orderForIssue(all, runs)) {
    const Recipes::Recipe &recipe = all.recipes[run.recipe];
    const Step::Block &source = step.blocks[recipe.block];
    Step::Block &block = result.blocks[recipe.block];
    std::vector<TaskGraph::Value> &values = block.graph.values;
    int first = all.blocks[recipe.block].firstValue;
    auto addValue = [&](TaskGraph::Value space) {
      values.push_back(space);
      return static_cast<int>(values.size()) - 1;
    };

    if (recipe.action != Action::Run) {
      int from = recipe.reads.front().value, to = recipe.writes.front();
      int read = latest[from];
      latest[to] = recipe.action == Action::Download
                       ? addValue({values[read].bytes, Memory::Host})
                       : addValue({all.values[to].bytes});
      block.graph.tasks.push_back({{read}, {latest[to]}});
      block.work.push_back(describeCopy(source, recipe, all.values[to].origin));
    } else if (recipe.task != none) {
      TaskGraph::Task &task =
          block.graph.tasks.emplace_back(source.graph.tasks[recipe.task]);
      Step::Work &work = block.work.emplace_back(source.work[recipe.task]);
      work.origin = recipe.task;
      task.after.clear();
      for (int &value : task.reads)
        value = latest[first + value];
      for (int &value : task.writes) {
        int &current = latest[first + value];
        if (current != none)
          work.action = Action::Repeat;
        value = current = current == none ? value : addValue(values[value]);
      }
    }
  }

  for (size_t index = 0; index < step.blocks.size(); ++index)
    for (TaskGraph::Home &home : result.blocks[index].graph.homes)
      if (home.output != none)
        home.output = latest[all.blocks[index].firstValue + home.output];
  return result;
}
