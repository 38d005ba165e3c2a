//===- Programs.cpp - Stream programs and naive checks --------------------===//

#include "Programs.h"

#include "Dice.h"

#include <algorithm>
#include <map>
#include <set>

using namespace shardfit;
using namespace shardfit::test;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;

namespace {
class ProgramGenerator {
public:
  explicit ProgramGenerator(int seed) : dice(seed) {}

  StreamProgram generate(int depth) && {
    program.buffers.assign(3, {.bytes = 4, .temporary = false});
    std::vector<int> readable = {0, 1, 2};
    program.body = makeBlock(readable, depth, 24);
    return std::move(program);
  }

private:
  int addTemporary() {
    program.buffers.push_back({dice.pick({0, 3, 4, 4, 8, 8, 13}),
                               dice.oneIn(6) ? Memory::Host : Memory::Device,
                               true, dice.pick({1, 1, 4})});
    return static_cast<int>(program.buffers.size()) - 1;
  }

  Op makePlain(std::vector<int> &readable) {
    Op op{.id = nextId++, .seconds = static_cast<double>(dice.below(5))};
    if (dice.oneIn(2))
      op.stream = static_cast<Stream>(dice.below(streamCount));
    op.isTransfer = op.stream != Stream::Compute;
    if (op.stream == Stream::Node || op.stream == Stream::Network) {
      op.collective = {dice.below(2), uint64_t{1} << dice.below(3), 8};
      op.isOrdered = dice.oneIn(2);
    }
    for (int count = dice.below(3); count > 0; --count)
      op.reads.push_back(dice.oneIn(2) ? readable.back() : dice.pick(readable));
    for (int count = dice.pick({0, 1, 1, 1, 2}); count > 0; --count) {
      bool isNew = !dice.oneIn(4);
      op.writes.push_back(isNew ? addTemporary() : dice.pick(readable));
      if (isNew)
        readable.push_back(op.writes.back());
    }
    return op;
  }

  /// Later ops may read what a loop's first block, or every block of a branch,
  /// has written.
  Op makeNested(std::vector<int> &readable, int depth) {
    Op op = dice.oneIn(2) ? makeLoop(nextId++, {}, dice.between(1, 9))
                          : makeBranch(nextId++, {});
    int result = addTemporary();
    std::vector<int> inner = readable;
    for (int count = dice.between(1, 2); count > 0; --count) {
      if (!op.isLoop)
        inner = readable;
      op.blocks.push_back(makeBlock(inner, depth - 1, 6));
      if (!op.isLoop || op.blocks.size() == 1)
        op.blocks.back().push_back(
            makeKernel(nextId++, {dice.pick(inner)}, {result}));
    }
    readable.push_back(result);
    return op;
  }

  Block makeBlock(std::vector<int> &readable, int depth, int maxOps) {
    Block block;
    for (int count = dice.between(0, maxOps); count > 0; --count)
      block.push_back(depth > 0 && dice.oneIn(8) ? makeNested(readable, depth)
                                                 : makePlain(readable));
    return block;
  }

  Dice dice;
  StreamProgram program;
  int nextId = 0;
};

/// An op's id, and how often it had run before.
using Instance = std::pair<int, int>;
/// A byte of an arena, or of a buffer that stands alone.
using Byte = std::pair<int, int64_t>;
} // namespace

StreamProgram test::makeRandomProgram(int seed, int depth) {
  return ProgramGenerator(seed).generate(depth);
}

static void unrollBlock(const Block &block, Dice &dice, Block &ops) {
  for (const Op &op : block) {
    if (op.blocks.empty()) {
      ops.push_back(op);
      continue;
    }
    ops.push_back({.id = StreamProgram::syncOnly, .waits = op.waits});
    if (!op.isLoop)
      unrollBlock(op.blocks[dice.below(std::ssize(op.blocks))], dice, ops);
    else
      for (int turn = 0, turns = dice.between(1, 4); turn < turns; ++turn)
        unrollBlock(op.blocks[turn % op.blocks.size()], dice, ops);
    ops.push_back({.id = StreamProgram::syncOnly, .record = op.record});
  }
}

Block test::unroll(const StreamProgram &program, int seed) {
  Dice dice(seed);
  Block ops;
  unrollBlock(program.body, dice, ops);
  return ops;
}

/// With no offsets, every buffer stands alone.
static std::vector<Byte> listBytes(const StreamProgram &program,
                                   const std::vector<int64_t> &offsets,
                                   const std::vector<int> &buffers) {
  std::vector<Byte> bytes;
  for (int index : buffers) {
    const StreamProgram::Buffer &buffer = program.buffers[index];
    for (int64_t byte = 0; byte < buffer.bytes; ++byte) {
      if (buffer.temporary && !offsets.empty())
        bytes.emplace_back(-1 - static_cast<int>(buffer.memory),
                           offsets[index] + byte);
      else
        bytes.emplace_back(index, byte);
    }
  }
  return bytes;
}

static bool shareBytes(const Schedule &schedule, const std::vector<int> &lefts,
                       const std::vector<int> &rights) {
  for (int left : lefts) {
    for (int right : rights) {
      const StreamProgram::Buffer &one = schedule.program.buffers[left];
      const StreamProgram::Buffer &other = schedule.program.buffers[right];
      if (one.bytes == 0 || other.bytes == 0)
        continue;
      if (left == right ||
          (one.temporary && other.temporary && one.memory == other.memory &&
           schedule.offsets[left] < schedule.offsets[right] + other.bytes &&
           schedule.offsets[right] < schedule.offsets[left] + one.bytes))
        return true;
    }
  }
  return false;
}

bool test::isRaceFree(const Schedule &schedule, int seed) {
  Block ops = unroll(schedule.program, seed);
  const Op &end = ops.emplace_back();
  std::vector<std::set<size_t>> ancestors(ops.size());
  std::map<Stream, size_t> lastOnStream;
  std::map<int, size_t> lastRecord;
  for (size_t index = 0; index < ops.size(); ++index) {
    const Op &op = ops[index];
    auto follow = [&](size_t parent) {
      ancestors[index].insert(parent);
      ancestors[index].insert(ancestors[parent].begin(),
                              ancestors[parent].end());
    };
    if (lastOnStream.contains(op.stream))
      follow(lastOnStream[op.stream]);
    for (int event : op.waits)
      if (lastRecord.contains(event))
        follow(lastRecord[event]);
    lastOnStream[op.stream] = lastRecord[op.record] = index;

    for (size_t before = 0; before < index; ++before) {
      const Op &earlier = ops[before];
      if (!ancestors[index].contains(before) &&
          (&op == &end || shareBytes(schedule, earlier.writes, op.reads) ||
           shareBytes(schedule, earlier.writes, op.writes) ||
           shareBytes(schedule, earlier.reads, op.writes)))
        return false;
    }
  }
  return true;
}

/// What each op reads, and at the end what the caller reads. A written byte is
/// named by its writer and its place in that op's writes.
static auto traceReads(const StreamProgram &program,
                       const std::vector<int64_t> &offsets, int seed) {
  using Symbol = std::pair<Instance, int>;
  Block ops = unroll(program, seed);
  Op caller{.id = -2};
  for (int buffer = 0; buffer < std::ssize(program.buffers); ++buffer)
    if (!program.buffers[buffer].temporary)
      caller.reads.push_back(buffer);
  ops.push_back(caller);

  std::map<Byte, Symbol> memory;
  std::map<int, int> runCounts;
  std::map<Instance, std::vector<Symbol>> seen;
  for (const Op &op : ops) {
    if (op.id == StreamProgram::syncOnly)
      continue;
    Instance instance(op.id, runCounts[op.id]++);
    std::vector<Symbol> &symbols = seen[instance];
    for (Byte byte : listBytes(program, offsets, op.reads))
      symbols.push_back(memory[byte]);
    int place = 0;
    for (Byte byte : listBytes(program, offsets, op.writes))
      memory[byte] = {instance, ++place};
  }
  return seen;
}

bool test::keepsMeaning(const StreamProgram &original, const Schedule &schedule,
                        int seed) {
  return traceReads(original, {}, seed) ==
         traceReads(schedule.program, schedule.offsets, seed);
}

std::vector<Op *> test::listOps(Block &block) {
  std::vector<Op *> ops;
  for (Op &op : block) {
    ops.push_back(&op);
    for (Block &inner : op.blocks)
      std::ranges::copy(listOps(inner), std::back_inserter(ops));
  }
  return ops;
}
