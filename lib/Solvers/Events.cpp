//===- Events.cpp - Orders the streams with few events --------------------===//

#include "Events.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;

static constexpr auto compute = static_cast<size_t>(Stream::Compute);

namespace {
/// For each stream, one past the index of an op in the block; zero for none.
using Clock = std::array<int, streamCount>;

void merge(Clock &into, const Clock &other) {
  for (int stream = 0; stream < streamCount; ++stream)
    into[stream] = std::max(into[stream], other[stream]);
}

/// Finds the earlier ops of a block that each op conflicts with.
class Hazards {
public:
  explicit Hazards(const Schedule &schedule) : schedule(schedule) {}

  /// Counts the accesses of `op` as made on `stream` at `time`.
  Clock add(const Op &op, size_t stream, int time) {
    Clock needed{};
    for (int buffer : op.reads)
      merge(needed, getHistory(buffer).written);
    for (int buffer : op.writes)
      merge(needed, getHistory(buffer).touched);

    for (int buffer : op.reads)
      histories[buffer].touched[stream] = time;
    Clock own{};
    own[stream] = time;
    for (int buffer : op.writes)
      histories[buffer] = {own, own};
    return needed;
  }

private:
  struct History {
    Clock written{}, touched{};
  };
  struct Tenant {
    int64_t end;
    int buffer;
  };

  const History &getHistory(int buffer) {
    auto [entry, isNew] = histories.try_emplace(buffer);
    const StreamProgram::Buffer &space = schedule.program.buffers[buffer];
    if (isNew && space.temporary && space.bytes > 0)
      entry->second.written = entry->second.touched = evictTenants(buffer);
    return entry->second;
  }

  /// Gives `buffer` its bytes, and returns the last uses of their old tenants.
  Clock evictTenants(int buffer) {
    const StreamProgram::Buffer &space = schedule.program.buffers[buffer];
    auto &tenants = arenas[static_cast<size_t>(space.memory)];
    int64_t begin = schedule.offsets[buffer], end = begin + space.bytes;
    auto entry = tenants.lower_bound(begin);
    if (entry != tenants.begin() && std::prev(entry)->second.end > begin)
      --entry;
    Clock lastUses{};
    while (entry != tenants.end() && entry->first < end) {
      Tenant old = entry->second;
      merge(lastUses, histories[old.buffer].touched);
      if (old.end > end)
        tenants[end] = old;
      if (entry->first < begin)
        (entry++)->second.end = begin;
      else
        entry = tenants.erase(entry);
    }
    tenants[begin] = {end, buffer};
    return lastUses;
  }

  const Schedule &schedule;
  std::unordered_map<int, History> histories;
  std::array<std::map<int64_t, Tenant>, 2> arenas;
};

/// Copies ops from the timeline. Their waits name ops by index in the block.
class WaitFinder {
public:
  WaitFinder(const Timeline &timeline, const Schedule &schedule)
      : timeline(timeline), schedule(schedule) {}
  /// Goes on up to the next edge of `owner`, or to the end if that is null.
  Block buildBlock(const Op *owner);

private:
  Op takeOp();

  const Timeline &timeline;
  const Schedule &schedule;
  size_t position = 0;
};

/// Turns waits for ops into waits for events. An event is free once its last
/// wait has been issued, because a wait binds to the record before it. So the
/// blocks of an op leave alone the events that are pending around it.
class EventNumberer {
public:
  void number(Block &block);
  int getEventCount() const { return eventCount; }

private:
  std::set<int> freeEvents;
  int eventCount = 0;
};
} // namespace

/// Advances the clock of `op`'s stream to `needed`, and lists in `op.waits` the
/// indices of the ops to wait for, less any that another of them implies.
static void waitFor(const Clock &needed, const std::vector<Clock> &opClocks,
                    Clock &clock, Op &op) {
  Clock latestFirst = needed;
  std::ranges::sort(latestFirst, std::greater<>());
  for (int time : latestFirst) {
    auto stream = std::ranges::find(needed, time) - needed.begin();
    if (time <= clock[stream])
      continue;
    op.waits.push_back(time - 1);
    merge(clock, opClocks[time - 1]);
  }
}

Op WaitFinder::takeOp() {
  const Op &source = *timeline.ops[position++];
  Op op = source;
  op.waits.clear();
  op.record = -1;
  for (Block &block : op.blocks) {
    block = buildBlock(&source);
    ++position;
  }
  return op;
}

/// What must finish before the blocks of `op` start: the ops that conflict with
/// them, and all work so far on the streams that they use.
static void addInnerNeeds(const Op &op, int time, const Clock &issued,
                          Hazards &hazards, Clock &needed) {
  for (const Block &block : op.blocks) {
    for (const Op &inner : block) {
      merge(needed, hazards.add(inner, compute, time));
      auto stream = static_cast<size_t>(inner.stream);
      needed[stream] = issued[stream];
      addInnerNeeds(inner, time, issued, hazards, needed);
    }
  }
}

/// The other streams fork from the compute stream and join it again, so no
/// wait names an op in another block.
Block WaitFinder::buildBlock(const Op *owner) {
  Block ops;
  std::vector<Clock> opClocks;
  std::array<Clock, streamCount> clocks{};
  Clock issued{};
  auto issue = [&](Op op, Clock needed) {
    auto stream = static_cast<size_t>(op.stream);
    needed[stream] = 0;
    waitFor(needed, opClocks, clocks[stream], op);
    ops.push_back(std::move(op));
    issued[stream] = clocks[stream][stream] = static_cast<int>(ops.size());
    opClocks.push_back(clocks[stream]);
  };

  if (owner == nullptr)
    ops.reserve(timeline.ops.size() + 2);
  issue({.id = StreamProgram::syncOnly}, {});
  // A step starts with every stream idle.
  Clock fork = owner == nullptr ? Clock{} : issued;
  Hazards hazards(schedule);
  while (position < timeline.ops.size() && timeline.ops[position] != owner) {
    Op op = takeOp();
    int time = static_cast<int>(ops.size()) + 1;
    Clock needed = hazards.add(op, static_cast<size_t>(op.stream), time);
    addInnerNeeds(op, time, issued, hazards, needed);
    merge(needed, fork);
    issue(std::move(op), needed);
  }
  issue({.id = StreamProgram::syncOnly}, issued);
  return ops;
}

void EventNumberer::number(Block &block) {
  std::vector<int> waitersLeft(block.size());
  for (const Op &op : block)
    for (int index : op.waits)
      ++waitersLeft[index];

  for (size_t index = 0; index < block.size(); ++index) {
    Op &op = block[index];
    for (int &wait : op.waits) {
      int event = block[wait].record;
      if (--waitersLeft[wait] == 0)
        freeEvents.insert(event);
      wait = event;
    }
    for (Block &inner : op.blocks)
      number(inner);
    if (waitersLeft[index] > 0)
      op.record = freeEvents.empty()
                      ? eventCount++
                      : freeEvents.extract(freeEvents.begin()).value();
  }
  std::erase_if(block, [](const Op &op) {
    return op.id == StreamProgram::syncOnly && op.record < 0 &&
           op.waits.empty();
  });
}

void shardfit::insertEvents(const StreamProgram &program,
                            const Timeline &timeline, Schedule &result) {
  result.program.buffers = program.buffers;
  result.program.body = WaitFinder(timeline, result).buildBlock(nullptr);
  EventNumberer numberer;
  numberer.number(result.program.body);
  result.eventCount = numberer.getEventCount();
}
