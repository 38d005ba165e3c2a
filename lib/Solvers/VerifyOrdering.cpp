//===- VerifyOrdering.cpp - Finds races with vector clocks ----------------===//
//
// At each edge of a block, the compute stream must have waited for all work so
// far, and later work on other streams must wait for it. That orders any two
// ops with an edge between them, whichever way the loops and branches go, so
// races are sought only within the stretches between edges.
//
//===----------------------------------------------------------------------===//

#include "VerifierChecks.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Violation::Kind;

namespace {
/// How many ops of each stream are known to have finished.
using VectorClock = std::array<int, streamCount>;

struct Access {
  int stream = 0;
  /// Zero for no access.
  int count = 0;
  int op = Violation::none, buffer = Violation::none;
};

/// Neighbouring bytes with one history.
struct Extent {
  Access write;
  std::array<Access, streamCount> reads;
};

/// Extents by their first byte. Each reaches to the next.
class AddressSpace {
public:
  using Iterator = std::map<int64_t, Extent>::iterator;

  Iterator splitAt(int64_t address) {
    auto extent = std::prev(extents.upper_bound(address));
    if (extent->first == address)
      return extent;
    return extents.emplace_hint(std::next(extent), address, extent->second);
  }

  void overwrite(Iterator begin, Iterator end, Access write) {
    begin->second = {.write = write};
    extents.erase(std::next(begin), end);
  }

private:
  std::map<int64_t, Extent> extents = {{0, {}}};
};

/// The ops between two edges of blocks.
class Stretch {
public:
  /// `opener` owns the edge at the start; none at the start of the step.
  Stretch(const Schedule &schedule, const Op *opener)
      : schedule(schedule), opener(opener) {}

  std::optional<Violation> add(const Op &op);
  std::optional<Violation> close(int closerId) const;

private:
  std::optional<Violation> touch(const Op &op, int buffer, bool isWrite);

  const Schedule &schedule;
  const Op *opener;
  std::array<VectorClock, streamCount> clocks{};
  std::array<Access, streamCount> lastWork;
  /// An event from before the stretch proves nothing, so it is left at zero.
  std::unordered_map<int, VectorClock> events;
  /// The device arena, the host arena, and a byte for each other buffer.
  std::array<AddressSpace, 3> spaces;
};
} // namespace

std::optional<Violation> Stretch::touch(const Op &op, int buffer,
                                        bool isWrite) {
  const StreamProgram::Buffer &info = schedule.program.buffers[buffer];
  if (info.bytes == 0)
    return std::nullopt;
  AddressSpace &space =
      info.temporary ? spaces[static_cast<size_t>(info.memory)] : spaces.back();
  int64_t address = info.temporary ? schedule.offsets[buffer] : buffer;
  auto begin = space.splitAt(address);
  auto end = space.splitAt(address + (info.temporary ? info.bytes : 1));

  int stream = static_cast<int>(op.stream);
  Access access{stream, clocks[stream][stream], op.id, buffer};
  auto isUnordered = [&](const Access &earlier) {
    return earlier.count > clocks[stream][earlier.stream];
  };
  for (auto entry = begin; entry != end; ++entry) {
    Extent &extent = entry->second;
    const Access *rival = isUnordered(extent.write) ? &extent.write : nullptr;
    for (const Access &read : extent.reads)
      if (isWrite && isUnordered(read))
        rival = &read;
    if (rival != nullptr)
      return Violation{Kind::Race, rival->op, op.id, rival->buffer, buffer};
    extent.reads[stream] = access;
  }
  if (isWrite)
    space.overwrite(begin, end, access);
  return std::nullopt;
}

std::optional<Violation> Stretch::add(const Op &op) {
  int stream = static_cast<int>(op.stream);
  VectorClock &clock = clocks[stream];
  for (int event : op.waits)
    std::ranges::transform(clock, events[event], clock.begin(),
                           std::ranges::max);
  ++clock[stream];
  if (op.record >= 0)
    events[op.record] = clock;
  if (op.id == StreamProgram::syncOnly && op.reads.empty() && op.writes.empty())
    return std::nullopt;

  lastWork[stream] = {stream, clock[stream], op.id};
  if (opener != nullptr && clock[static_cast<size_t>(Stream::Compute)] == 0)
    return Violation{Kind::MissingFork, opener->id, op.id};
  for (bool isWrite : {false, true})
    for (int buffer : isWrite ? op.writes : op.reads)
      if (std::optional<Violation> violation = touch(op, buffer, isWrite))
        return violation;
  return std::nullopt;
}

std::optional<Violation> Stretch::close(int closerId) const {
  const VectorClock &compute = clocks[static_cast<size_t>(Stream::Compute)];
  for (const Access &work : lastWork)
    if (work.count > compute[work.stream])
      return Violation{Kind::MissingJoin, work.op, closerId};
  return std::nullopt;
}

static std::optional<Violation>
verifyBlock(const Schedule &schedule, const Block &block, const Op *owner) {
  std::optional<Stretch> stretch(std::in_place, schedule, owner);
  for (const Op &op : block) {
    if (op.blocks.empty()) {
      if (std::optional<Violation> violation = stretch->add(op))
        return violation;
      continue;
    }
    if (std::optional<Violation> violation = stretch->close(op.id))
      return violation;
    for (const Block &inner : op.blocks)
      if (std::optional<Violation> violation =
              verifyBlock(schedule, inner, &op))
        return violation;
    stretch.emplace(schedule, &op);
  }
  return stretch->close(Violation::none);
}

std::optional<Violation> shardfit::verifyOrdering(const Schedule &schedule) {
  return verifyBlock(schedule, schedule.program.body, nullptr);
}
