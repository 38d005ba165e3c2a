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

namespace {
/// For each stream, one past the index of an op in the run; zero for none.
using Clock = std::array<int, streamCount>;

void merge(Clock &into, const Clock &other) {
  for (int stream = 0; stream < streamCount; ++stream)
    into[stream] = std::max(into[stream], other[stream]);
}

/// Finds the earlier ops of a run that each op conflicts with.
class Hazards {
public:
  explicit Hazards(const Schedule &schedule) : schedule(schedule) {}

  Clock add(const Op &op, int time) {
    Clock needed{};
    for (int buffer : op.reads)
      merge(needed, getHistory(buffer).written);
    for (int buffer : op.writes)
      merge(needed, getHistory(buffer).touched);

    auto stream = static_cast<size_t>(op.stream);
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

class EventInserter {
public:
  EventInserter(const Timeline &timeline, Schedule &result)
      : timeline(timeline), result(result) {}
  Block rebuild(const Block &block);

private:
  void appendRun(Timeline::Run run, Block &block);
  void numberEvents(Block &ops);

  const Timeline &timeline;
  Schedule &result;
  size_t nextRun = 0;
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

/// Turns waits for ops into waits for events. An event is free once its last
/// wait has been issued, because a wait binds to the record before it.
void EventInserter::numberEvents(Block &ops) {
  std::vector<int> waitersLeft(ops.size());
  for (const Op &op : ops)
    for (int index : op.waits)
      ++waitersLeft[index];

  std::set<int> freeEvents;
  int eventCount = 0;
  for (size_t index = 0; index < ops.size(); ++index) {
    if (waitersLeft[index] > 0)
      ops[index].record = freeEvents.empty()
                              ? eventCount++
                              : freeEvents.extract(freeEvents.begin()).value();
    for (int &wait : ops[index].waits) {
      int event = ops[wait].record;
      if (--waitersLeft[wait] == 0)
        freeEvents.insert(event);
      wait = event;
    }
  }
  result.eventCount = std::max(result.eventCount, eventCount);
}

/// The other streams fork from the compute stream and join it again, so no
/// hazard and no event crosses the edge of a block.
void EventInserter::appendRun(Timeline::Run run, Block &block) {
  Block ops;
  ops.reserve(run.end - run.begin + 2);
  std::vector<Clock> opClocks;
  std::array<Clock, streamCount> clocks{};
  Clock issued{};
  auto issue = [&](Op op, const Clock &needed) {
    auto stream = static_cast<size_t>(op.stream);
    op.waits.clear();
    op.record = -1;
    waitFor(needed, opClocks, clocks[stream], op);
    ops.push_back(std::move(op));
    issued[stream] = clocks[stream][stream] = static_cast<int>(ops.size());
    opClocks.push_back(clocks[stream]);
  };

  issue({.id = StreamProgram::syncOnly}, {});
  // A step starts with every stream idle.
  Clock fork = run.begin == 0 ? Clock{} : issued;
  Hazards hazards(result);
  for (int position = run.begin; position < run.end; ++position) {
    const Op &op = *timeline.ops[position];
    Clock needed = hazards.add(op, static_cast<int>(ops.size()) + 1);
    merge(needed, fork);
    issue(op, needed);
  }
  issue({.id = StreamProgram::syncOnly}, issued);

  numberEvents(ops);
  for (Op &op : ops)
    if (op.id != StreamProgram::syncOnly || op.record >= 0 || !op.waits.empty())
      block.push_back(std::move(op));
}

Block EventInserter::rebuild(const Block &block) {
  Block rebuilt;
  rebuilt.reserve(block.size());
  for (size_t index = 0; index < block.size();) {
    const Op &op = block[index];
    if (op.blocks.empty()) {
      Timeline::Run run = timeline.runs[nextRun++];
      appendRun(run, rebuilt);
      index += run.end - run.begin;
      continue;
    }
    Op nested = op;
    for (Block &inner : nested.blocks)
      inner = rebuild(inner);
    rebuilt.push_back(std::move(nested));
    ++index;
  }
  return rebuilt;
}

void shardfit::insertEvents(const StreamProgram &program,
                            const Timeline &timeline, Schedule &result) {
  result.program.buffers = program.buffers;
  result.eventCount = 0;
  result.program.body = EventInserter(timeline, result).rebuild(program.body);
}
