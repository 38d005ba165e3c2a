//===- Timeline.cpp - A stream program laid out in a row ------------------===//

#include "Timeline.h"

#include <algorithm>

using namespace shardfit;

namespace {
class TimelineBuilder {
public:
  TimelineBuilder(const StreamProgram &program, const BlockOrders &orders)
      : program(program), orders(orders) {}
  Timeline build() &&;

private:
  /// One block of a loop.
  struct LoopBlock {
    /// The positions of the whole loop, and of the block.
    int loopFirst, loopLast, first, last;
    int parent;
  };

  int getEnd() const { return static_cast<int>(timeline.ops.size()); }
  void append(const StreamProgram::Op &op, int loopBlock);
  void addBlock(const StreamProgram::Block &block, int loopBlock);
  void addOp(const StreamProgram::Op &op, int loopBlock);
  void extendOverLoops(int buffer);

  const StreamProgram &program;
  const BlockOrders &orders;
  Timeline timeline;
  std::vector<LoopBlock> loopBlocks;
  /// For each position, the innermost block of a loop around it, or -1.
  std::vector<int> enclosing;
};
} // namespace

void TimelineBuilder::append(const StreamProgram::Op &op, int loopBlock) {
  int position = getEnd();
  timeline.ops.push_back(&op);
  enclosing.push_back(loopBlock);
  forEachBuffer(op, [&](int index) {
    const StreamProgram::Buffer &buffer = program.buffers[index];
    if (!buffer.temporary)
      return;
    if (timeline.lives[index].last < 0)
      timeline.lives[index] = {buffer.bytes, buffer.alignment, position};
    timeline.lives[index].last = position;
  });
}

void TimelineBuilder::addBlock(const StreamProgram::Block &block,
                               int loopBlock) {
  auto entry = orders.find(&block);
  if (entry == orders.end()) {
    for (const StreamProgram::Op &op : block)
      addOp(op, loopBlock);
    return;
  }
  const BlockOrder &order = entry->second;
  auto hold = order.holds.begin();
  int opCount = 0;
  for (int index : order.ops) {
    addOp(block[index], loopBlock);
    for (++opCount; hold != order.holds.end() && hold->opCount == opCount;
         ++hold)
      timeline.lives[hold->buffer].last = getEnd() - 1;
  }
}

void TimelineBuilder::addOp(const StreamProgram::Op &op, int loopBlock) {
  int first = getEnd();
  std::vector<int> ownBlocks;
  for (const StreamProgram::Block &block : op.blocks) {
    append(op, loopBlock);
    if (!op.isLoop) {
      addBlock(block, loopBlock);
      continue;
    }
    int own = static_cast<int>(loopBlocks.size());
    ownBlocks.push_back(own);
    loopBlocks.push_back({first, first, getEnd(), getEnd(), loopBlock});
    addBlock(block, own);
    loopBlocks[own].last = getEnd() - 1;
  }
  for (int own : ownBlocks)
    loopBlocks[own].loopLast = getEnd();
  append(op, loopBlock);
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
  timeline.lives.resize(program.buffers.size());
  addBlock(program.body, -1);
  for (int buffer = 0; buffer < std::ssize(timeline.lives); ++buffer)
    if (timeline.lives[buffer].last >= 0)
      extendOverLoops(buffer);
  return std::move(timeline);
}

Timeline shardfit::buildTimeline(const StreamProgram &program,
                                 const BlockOrders &orders) {
  return TimelineBuilder(program, orders).build();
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

std::vector<int64_t> shardfit::computeDeviceLoads(const StreamProgram &program,
                                                  const Timeline &timeline) {
  return computeLoads(selectLives(program, timeline, Memory::Device),
                      static_cast<int>(timeline.ops.size()));
}
