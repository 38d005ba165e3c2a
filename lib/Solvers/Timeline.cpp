//===- Timeline.cpp - A stream program laid out in a row ------------------===//

#include "Timeline.h"

#include <algorithm>

using namespace shardfit;

namespace {
class TimelineBuilder {
public:
  explicit TimelineBuilder(const StreamProgram &program) : program(program) {}
  Timeline build() &&;

private:
  /// One block of a loop.
  struct LoopBlock {
    /// The positions of the whole loop, and of the block.
    int loopFirst, loopLast, first, last;
    int parent;
  };

  int getEnd() const { return static_cast<int>(timeline.ops.size()); }
  void append(const StreamProgram::Op *op, int loopBlock);
  void addBlock(const StreamProgram::Block &block, int loopBlock,
                double repeats);
  void addNested(const StreamProgram::Op &op, int loopBlock, double repeats);
  void extendOverLoops(int buffer);

  const StreamProgram &program;
  Timeline timeline;
  std::vector<LoopBlock> loopBlocks;
  /// For each position, the innermost block of a loop around it, or -1.
  std::vector<int> enclosing;
};
} // namespace

void TimelineBuilder::append(const StreamProgram::Op *op, int loopBlock) {
  timeline.ops.push_back(op);
  enclosing.push_back(loopBlock);
}

void TimelineBuilder::addBlock(const StreamProgram::Block &block, int loopBlock,
                               double repeats) {
  for (const StreamProgram::Op &op : block) {
    if (!op.blocks.empty()) {
      addNested(op, loopBlock, repeats);
      continue;
    }
    if (timeline.ops.empty() || !timeline.ops.back()->blocks.empty())
      timeline.runs.push_back({getEnd(), getEnd(), repeats});
    append(&op, loopBlock);
    ++timeline.runs.back().end;
  }
}

void TimelineBuilder::addNested(const StreamProgram::Op &op, int loopBlock,
                                double repeats) {
  int first = getEnd();
  std::vector<int> ownBlocks;
  for (const StreamProgram::Block &block : op.blocks) {
    append(&op, loopBlock);
    if (!op.isLoop) {
      addBlock(block, loopBlock, repeats);
      continue;
    }
    int own = static_cast<int>(loopBlocks.size());
    ownBlocks.push_back(own);
    loopBlocks.push_back({first, first, getEnd(), getEnd(), loopBlock});
    addBlock(block, own, repeats * static_cast<double>(op.tripCount));
    loopBlocks[own].last = getEnd() - 1;
  }
  for (int own : ownBlocks)
    loopBlocks[own].loopLast = getEnd();
  append(&op, loopBlock);
}

/// A buffer is private to an iteration only if one block holds all its uses
/// and the first of them does not read it.
void TimelineBuilder::extendOverLoops(int buffer) {
  Allocation &life = timeline.lives[buffer];
  int first = life.first, last = life.last;
  if (enclosing[first] < 0 && enclosing[last] < 0)
    return;
  bool isCarried = std::ranges::count(timeline.ops[first]->reads, buffer) > 0;
  for (int position : {first, last}) {
    for (int index = enclosing[position]; index >= 0;
         index = loopBlocks[index].parent) {
      const LoopBlock &block = loopBlocks[index];
      if (!isCarried && block.first <= first && last <= block.last)
        break;
      life.first = std::min(life.first, block.loopFirst);
      life.last = std::max(life.last, block.loopLast);
    }
  }
}

Timeline TimelineBuilder::build() && {
  addBlock(program.body, -1, 1);
  timeline.lives.resize(program.buffers.size());
  for (int position = 0; position < getEnd(); ++position) {
    forEachBuffer(*timeline.ops[position], [&](int index) {
      const StreamProgram::Buffer &buffer = program.buffers[index];
      if (!buffer.temporary)
        return;
      if (timeline.lives[index].last < 0)
        timeline.lives[index] = {buffer.bytes, buffer.alignment, position};
      timeline.lives[index].last = position;
    });
  }
  for (int buffer = 0; buffer < std::ssize(timeline.lives); ++buffer)
    if (timeline.lives[buffer].last >= 0)
      extendOverLoops(buffer);
  return std::move(timeline);
}

Timeline shardfit::buildTimeline(const StreamProgram &program) {
  return TimelineBuilder(program).build();
}

std::vector<Allocation> shardfit::selectLives(const StreamProgram &program,
                                              const Timeline &timeline,
                                              Memory memory) {
  std::vector<Allocation> lives = timeline.lives;
  for (size_t buffer = 0; buffer < lives.size(); ++buffer)
    if (program.buffers[buffer].memory != memory)
      lives[buffer].bytes = 0;
  return lives;
}
