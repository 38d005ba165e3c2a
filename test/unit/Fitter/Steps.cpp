//===- Steps.cpp - Random steps to test with ------------------------------===//

#include "Steps.h"

#include "../Solvers/Dice.h"

#include <algorithm>

using namespace shardfit;
using namespace shardfit::test;

static constexpr int none = TaskGraph::none;
static constexpr int deepestBlock = 2;

const Hardware &test::getTestHardware() {
  static const Hardware hardware{.memoryBytesPerSecond = 64e9,
                                 .f32FlopsPerSecond = 1e12,
                                 .hostLinkBytesPerSecond = 1e9,
                                 .kernelLatencySeconds = 1e-7,
                                 .hostLinkLatencySeconds = 1e-6};
  return hardware;
}

namespace {
class StepBuilder {
public:
  explicit StepBuilder(int seed) : dice(seed), mirrors(dice.oneIn(2)) {}

  Step build(int maxTasks) &&;

private:
  using Block = Step::Block;
  using Task = TaskGraph::Task;

  TaskGraph::Value rollSpace() {
    return {unitBytes * dice.pick({0, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 8}),
            dice.oneIn(12) ? Memory::Host : Memory::Device};
  }
  double rollSeconds() {
    return 1e-6 * dice.pick({1, 1, 2, 5, 10, 20, 60}) + 1.37e-12 * ++taskCount;
  }
  int addValue(Block &block, TaskGraph::Value space);
  void addInput(Block &block, TaskGraph::Value space) {
    block.graph.homes.push_back({space, addValue(block, space)});
  }
  std::vector<int> rollReads(const Block &block, int mirrored);
  void rollResults(Block &block, Task &task);
  void addTransfer(Block &block, Task &task, Step::Work &work);
  void addControlFlow(Block &block, Task &task, Step::Work &work, int depth);
  int addInnerBlock(const TaskGraph &outer, const Task &task, int depth);
  void addTasks(Block &block, int count, int depth);
  int findOutput(Block &block, TaskGraph::Value space);

  Dice dice;
  bool mirrors;
  int taskCount = 0;
  Step step;
};
} // namespace

int StepBuilder::addValue(Block &block, TaskGraph::Value space) {
  block.graph.values.push_back(space);
  Step::Replication &replication = block.replications.emplace_back();
  if (space.bytes > 0 && dice.oneIn(5))
    replication = {4, dice.oneIn(3) ? Stream::Network : Stream::Node, 3e-6};
  return static_cast<int>(block.graph.values.size()) - 1;
}

std::vector<int> StepBuilder::rollReads(const Block &block, int mirrored) {
  int known = static_cast<int>(block.graph.values.size());
  std::vector<int> reads;
  if (dice.oneIn(16))
    return reads;
  reads.push_back(known - 1 - dice.below(std::min(known, mirrors ? 1 : 3)));
  if (mirrored != none && !block.graph.tasks[mirrored].writes.empty())
    reads.push_back(dice.pick(block.graph.tasks[mirrored].writes));
  for (int count = dice.below(mirrors ? 2 : 3); count > 0; --count)
    reads.push_back(dice.below(known));
  return reads;
}

void StepBuilder::rollResults(Block &block, Task &task) {
  int readCount = static_cast<int>(task.reads.size());
  for (int write = 0, count = dice.pick({1, 1, 1, 1, 2, 3}); write < count;
       ++write) {
    TaskGraph::Value space = rollSpace();
    if (write < readCount && dice.oneIn(3)) {
      space = block.graph.values[task.reads[write]];
      task.inPlace.push_back({write, write, dice.oneIn(4)});
    }
    task.writes.push_back(addValue(block, space));
  }
  task.scratchBytes = dice.oneIn(8) ? 2 * unitBytes : 0;
}

void StepBuilder::addTransfer(Block &block, Task &task, Step::Work &work) {
  task.reads = {dice.below(std::ssize(block.graph.values))};
  TaskGraph::Value space = block.graph.values[task.reads.front()];
  work.isTransfer = true;
  if (space.memory == Memory::Host) {
    work.stream = Stream::Upload;
    space.memory = Memory::Device;
  } else if (dice.oneIn(3)) {
    work.stream = Stream::Download;
    space.memory = Memory::Host;
  } else {
    work.stream = Stream::Node;
    space.bytes *= dice.between(1, 2);
  }
  task.writes = {addValue(block, space)};
}

int StepBuilder::addInnerBlock(const TaskGraph &outer, const Task &task,
                               int depth) {
  int index = static_cast<int>(step.blocks.size());
  step.blocks.emplace_back();
  Block block;
  int carried = static_cast<int>(task.inPlace.size());
  for (int write = 0; write < std::ssize(task.writes); ++write) {
    TaskGraph::Value space = outer.values[task.writes[write]];
    block.graph.homes.push_back(
        {space, write < carried ? addValue(block, space) : none});
    block.bindings.push_back({.write = write});
  }
  for (int read = carried; read < std::ssize(task.reads); ++read) {
    addInput(block, outer.values[task.reads[read]]);
    block.bindings.push_back({.read = read});
  }
  addInput(block, rollSpace());
  block.bindings.emplace_back();

  addTasks(block, dice.between(0, 8), depth);
  for (size_t home = 0; home < task.writes.size(); ++home)
    block.graph.homes[home].output =
        findOutput(block, block.graph.homes[home].space);
  step.blocks[index] = std::move(block);
  return index;
}

void StepBuilder::addControlFlow(Block &block, Task &task, Step::Work &work,
                                 int depth) {
  work = {.isLoop = !task.reads.empty() && !dice.oneIn(3)};
  if (work.isLoop) {
    work.tripCount = dice.between(1, 3);
    for (int i = 0,
             count = dice.between(1, static_cast<int>(task.reads.size()));
         i < count; ++i) {
      task.inPlace.push_back({i, i, /*required=*/true});
      task.writes.push_back(addValue(block, block.graph.values[task.reads[i]]));
    }
  } else {
    for (int count = dice.between(1, 2); count > 0; --count)
      task.writes.push_back(addValue(block, rollSpace()));
  }
  for (int count = work.isLoop ? dice.pick({1, 1, 2}) : 2; count > 0; --count)
    work.blocks.push_back(addInnerBlock(block.graph, task, depth + 1));
}

void StepBuilder::addTasks(Block &block, int count, int depth) {
  int barrier = none;
  for (int index = 0; index < count; ++index) {
    bool isBackward = mirrors && 2 * index >= count;
    Task task{rollReads(block, isBackward ? count - 1 - index : none)};
    Step::Work work{.seconds = rollSeconds(), .canRepeat = !dice.oneIn(12)};
    if (barrier != none && dice.oneIn(3))
      task.after = {barrier};
    else if (index > 0 && dice.oneIn(24))
      task.after = {dice.below(index)};

    int kind = dice.below(24);
    if (kind == 0) {
      barrier = index;
      work.isCall = work.isOrdered = dice.oneIn(2);
    } else if (kind == 1 && depth < deepestBlock) {
      addControlFlow(block, task, work, depth);
    } else if (kind < 5) {
      addTransfer(block, task, work);
    } else {
      rollResults(block, task);
    }
    block.graph.tasks.push_back(std::move(task));
    block.work.push_back(std::move(work));
  }
}

/// Any value of that size, or else a new one that depends on the newest.
int StepBuilder::findOutput(Block &block, TaskGraph::Value space) {
  std::vector<int> sameSize;
  for (int value = 0; value < std::ssize(block.graph.values); ++value)
    if (block.graph.values[value].bytes == space.bytes)
      sameSize.push_back(value);
  if (!sameSize.empty() && dice.oneIn(2))
    return dice.oneIn(2) ? sameSize.back() : dice.pick(sameSize);
  Task task{rollReads(block, none), {addValue(block, space)}};
  block.graph.tasks.push_back(task);
  block.work.push_back({.seconds = rollSeconds()});
  return task.writes.front();
}

Step StepBuilder::build(int maxTasks) && {
  step.blocks.emplace_back();
  Block body;
  for (int count = dice.between(1, 4); count > 0; --count)
    addInput(body, rollSpace());
  addTasks(body, dice.between(0, maxTasks), 0);
  for (TaskGraph::Home &home : body.graph.homes)
    if (dice.oneIn(2))
      home.output = findOutput(body, home.space);
  for (int count = dice.between(1, 3); count > 0; --count) {
    TaskGraph::Value space = rollSpace();
    body.graph.homes.push_back({space, none, findOutput(body, space)});
  }
  step.blocks.front() = std::move(body);
  return std::move(step);
}

Step test::makeRandomStep(int seed, int maxTasks) {
  return StepBuilder(seed).build(maxTasks);
}
