//===- Interpreter.cpp - Runs a step on symbols ---------------------------===//

#include "Interpreter.h"

#include <algorithm>
#include <bit>
#include <span>

using namespace shardfit;
using namespace shardfit::test;

using Symbols = std::vector<Symbol>;

static constexpr int none = TaskGraph::none;
static constexpr Symbol empty = 0, constant = 1, firstArgument = 2;

static Symbol mix(Symbol left, Symbol right) {
  return std::rotl(left * 0x9e3779b97f4a7c15 + right + 1, 29) *
         0xbf58476d1ce4e5b9;
}

static Symbol call(double seconds, const Symbols &reads) {
  auto result = std::bit_cast<Symbol>(seconds);
  for (Symbol read : reads)
    if (read != empty)
      result = mix(result, read);
  return result;
}

namespace {
struct ValueMachine {
  const Step &step;
  int choice;
  Symbol seen = 0;

  Symbols runTask(const Step::Block &block, size_t index, const Symbols &reads);
  void runInner(int index, const Symbols &reads, Symbols &writes);
  void runBlock(const Step::Block &block, Symbols &homes);
};

struct BufferMachine {
  std::vector<double> taskSeconds;
  int choice;
  Symbols buffers;
  Symbol seen = 0;

  void runBlock(const StreamProgram::Block &block);
  void runOp(const StreamProgram::Op &op);
};
} // namespace

Symbols ValueMachine::runTask(const Step::Block &block, size_t index,
                              const Symbols &reads) {
  const TaskGraph::Task &task = block.graph.tasks[index];
  const Step::Work &work = block.work[index];
  if (work.action > Action::Repeat)
    return reads;
  Symbols writes(task.writes.size(), empty);
  if (work.isLoop) {
    std::copy_n(reads.begin(), writes.size(), writes.begin());
    for (int64_t round = 0; round < work.tripCount; ++round)
      for (int inner : work.blocks)
        runInner(inner, reads, writes);
  } else if (!work.blocks.empty()) {
    runInner(work.blocks[choice], reads, writes);
  } else {
    Symbol result = call(work.seconds, reads);
    if (work.isOrdered)
      seen = mix(seen, result);
    for (size_t write = 0; write < writes.size(); ++write)
      if (block.graph.values[task.writes[write]].bytes > 0)
        writes[write] = result = mix(result, 0);
  }
  return writes;
}

void ValueMachine::runInner(int index, const Symbols &reads, Symbols &writes) {
  const Step::Block &block = step.blocks[index];
  Symbols homes;
  for (Step::Binding binding : block.bindings)
    homes.push_back(binding.read != none    ? reads[binding.read]
                    : binding.write != none ? writes[binding.write]
                                            : constant);
  runBlock(block, homes);
  for (size_t home = 0; home < homes.size(); ++home)
    if (int write = block.bindings[home].write; write != none)
      writes[write] = homes[home];
}

void ValueMachine::runBlock(const Step::Block &block, Symbols &homes) {
  const TaskGraph &graph = block.graph;
  std::vector<std::optional<Symbol>> values(graph.values.size());
  for (size_t home = 0; home < homes.size(); ++home)
    if (int input = graph.homes[home].input; input != none)
      values[input] = graph.values[input].bytes > 0 ? homes[home] : empty;
  for (size_t task = 0; task < graph.tasks.size(); ++task) {
    Symbols reads;
    for (int value : graph.tasks[task].reads)
      reads.push_back(values.at(value).value());
    Symbols writes = runTask(block, task, reads);
    for (size_t write = 0; write < writes.size(); ++write)
      values.at(graph.tasks[task].writes[write]) = writes[write];
  }
  for (size_t home = 0; home < homes.size(); ++home)
    if (int output = graph.homes[home].output; output != none)
      homes[home] = values.at(output).value();
}

Symbols test::interpret(const Step &step, int choice) {
  const std::vector<TaskGraph::Home> &spaces = step.blocks.front().graph.homes;
  Symbols homes, results;
  for (size_t home = 0; home < spaces.size(); ++home)
    homes.push_back(firstArgument + home);
  ValueMachine machine{step, choice};
  machine.runBlock(step.blocks.front(), homes);
  for (size_t home = 0; home < spaces.size(); ++home)
    if (spaces[home].space.bytes > 0)
      results.push_back(homes[home]);
  results.push_back(machine.seen);
  return results;
}

void BufferMachine::runOp(const StreamProgram::Op &op) {
  Symbols reads;
  for (int buffer : op.reads)
    reads.push_back(buffers.at(buffer));
  if (std::ranges::count(taskSeconds, op.seconds) == 0) {
    buffers.at(op.writes.at(0)) = reads.at(0);
    return;
  }
  Symbol result = call(op.seconds, reads);
  if (op.isOrdered)
    seen = mix(seen, result);
  for (int buffer : op.writes)
    buffers.at(buffer) = result = mix(result, 0);
}

void BufferMachine::runBlock(const StreamProgram::Block &block) {
  for (const StreamProgram::Op &op : block) {
    if (op.isLoop) {
      for (int64_t round = 0; round < op.tripCount; ++round)
        for (const StreamProgram::Block &inner : op.blocks)
          runBlock(inner);
    } else if (!op.blocks.empty()) {
      runBlock(op.blocks[choice]);
    } else if (op.id != StreamProgram::syncOnly) {
      runOp(op);
    }
  }
}

Symbols test::interpret(const StreamProgram &program, const Step &given,
                        int choice) {
  BufferMachine machine{.choice = choice};
  for (const Step::Block &block : given.blocks)
    for (const Step::Work &work : block.work)
      machine.taskSeconds.push_back(work.seconds);

  // The body's homes are the first buffers.
  const std::vector<TaskGraph::Home> &homes = given.blocks.front().graph.homes;
  for (size_t home = 0; home < homes.size(); ++home)
    if (homes[home].space.bytes > 0)
      machine.buffers.push_back(firstArgument + home);
  size_t homeCount = machine.buffers.size();
  for (const StreamProgram::Buffer &buffer :
       std::span(program.buffers).subspan(homeCount))
    machine.buffers.push_back(buffer.temporary ? empty : constant);

  machine.runBlock(program.body);
  machine.buffers.resize(homeCount);
  machine.buffers.push_back(machine.seen);
  return machine.buffers;
}
