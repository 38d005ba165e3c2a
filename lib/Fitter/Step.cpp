//===- Step.cpp - From tasks on values to work on buffers -----------------===//

#include "shardfit/Fitter/Step.h"

#include "shardfit/Sharding/CostModel.h"
#include "shardfit/Solvers/Storage.h"
#include "shardfit/Support/Alignment.h"

#include <algorithm>

using namespace shardfit;

static constexpr int none = TaskGraph::none;

static int64_t computeBlockPeak(const Step &step, int index) {
  const Step::Block &block = step.blocks[index];
  if (std::ranges::all_of(block.work, [](const Step::Work &work) {
        return work.blocks.empty();
      }))
    return computePeakBytes(block.graph, assignStorage(block.graph));
  TaskGraph graph = block.graph;
  for (size_t task = 0; task < graph.tasks.size(); ++task)
    for (int inner : block.work[task].blocks)
      graph.tasks[task].scratchBytes = std::max(graph.tasks[task].scratchBytes,
                                                computeBlockPeak(step, inner));
  return computePeakBytes(graph, assignStorage(block.graph));
}

int64_t shardfit::computeLeastPeak(const Step &step) {
  return computeBlockPeak(step, 0);
}

namespace {
class Lowering {
public:
  Lowering(const Step &step, const Hardware &hardware, bool overlap)
      : step(step), hardware(hardware), overlap(overlap) {}

  StreamProgram run() && {
    program.body = lowerBlock(0, {}, {});
    return std::move(program);
  }

private:
  using Buffers = std::vector<int>;

  int addBuffer(TaskGraph::Value space, bool temporary);
  StreamProgram::Op makeCopy(int from, int to) const;
  void addOp(StreamProgram::Op op, StreamProgram::Block &ops);
  StreamProgram::Block lowerBlock(int index, const Buffers &outerReads,
                                  const Buffers &outerWrites);

  const Step &step;
  const Hardware &hardware;
  bool overlap;
  StreamProgram program;
  int opCount = 0;
};
} // namespace

/// An empty value has no buffer.
int Lowering::addBuffer(TaskGraph::Value space, bool temporary) {
  if (space.bytes == 0)
    return none;
  program.buffers.push_back(
      {space.bytes, space.memory, temporary, alignmentFor(space.bytes)});
  return static_cast<int>(program.buffers.size()) - 1;
}

StreamProgram::Op Lowering::makeCopy(int from, int to) const {
  const StreamProgram::Buffer &source = program.buffers[from];
  StreamProgram::Op copy{.reads = {from}, .writes = {to}};
  copy.isTransfer = source.memory != program.buffers[to].memory;
  if (copy.isTransfer)
    copy.stream =
        source.memory == Memory::Host ? Stream::Upload : Stream::Download;
  copy.seconds = copy.isTransfer ? hostCopySeconds(hardware, source.bytes)
                                 : kernelSeconds(hardware, 2 * source.bytes);
  return copy;
}

void Lowering::addOp(StreamProgram::Op op, StreamProgram::Block &ops) {
  op.id = opCount++;
  if (!overlap && op.stream != Stream::Host)
    op.stream = Stream::Compute;
  std::erase(op.reads, none);
  std::erase(op.writes, none);
  ops.push_back(std::move(op));
}

StreamProgram::Block Lowering::lowerBlock(int index, const Buffers &outerReads,
                                          const Buffers &outerWrites) {
  const Step::Block &block = step.blocks[index];
  const TaskGraph &graph = block.graph;
  StoragePlan plan = assignStorage(graph);

  Buffers buffers;
  for (size_t home = 0; home < graph.homes.size(); ++home) {
    Step::Binding binding =
        block.bindings.empty() ? Step::Binding() : block.bindings[home];
    if (binding.read != none)
      buffers.push_back(outerReads[binding.read]);
    else if (binding.write != none)
      buffers.push_back(outerWrites[binding.write]);
    else
      buffers.push_back(addBuffer(graph.homes[home].space, false));
  }
  buffers.resize(buffers.size() + plan.temporaries.size(), none);

  StreamProgram::Block ops;
  for (StoragePlan::Step &planned : plan.steps) {
    for (int &buffer : planned.reads)
      buffer = buffers[buffer];
    for (int &buffer : planned.writes) {
      if (buffers[buffer] == none && buffer >= std::ssize(graph.homes))
        buffers[buffer] =
            addBuffer(plan.temporaries[buffer - graph.homes.size()], true);
      buffer = buffers[buffer];
    }
    if (planned.task == none) {
      if (planned.reads.front() != none)
        addOp(makeCopy(planned.reads.front(), planned.writes.front()), ops);
      continue;
    }

    const Step::Work &work = block.work[planned.task];
    if (!work.blocks.empty()) {
      addOp({.isOrdered = true,
             .isLoop = work.isLoop,
             .tripCount = work.tripCount},
            ops);
      for (int inner : work.blocks)
        ops.back().blocks.push_back(
            lowerBlock(inner, planned.reads, planned.writes));
      continue;
    }
    bool writesNothing =
        std::ranges::count(planned.writes, none) == std::ssize(planned.writes);
    if (!work.isCall || (writesNothing && !work.isOrdered))
      continue;
    planned.writes.push_back(
        addBuffer({graph.tasks[planned.task].scratchBytes}, true));
    addOp({.stream = work.stream,
           .reads = std::move(planned.reads),
           .writes = std::move(planned.writes),
           .seconds = work.seconds,
           .isTransfer = work.isTransfer,
           .isOrdered = work.isOrdered},
          ops);
  }
  return ops;
}

StreamProgram shardfit::lowerToStreams(const Step &step,
                                       const Hardware &hardware, bool overlap) {
  return Lowering(step, hardware, overlap).run();
}
