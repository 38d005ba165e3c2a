//===- VerifyOrdering.cpp - Finds races with vector clocks ----------------===//
//
// The work of a block must wait for the compute stream to enter it, and the
// compute stream must wait for that work before it leaves. To the ops around
// it, an op with blocks is then one op on the compute stream that makes every
// access of its blocks, whichever way the loops and branches go.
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

static constexpr int compute = static_cast<int>(Stream::Compute);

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

class BlockVerifier {
public:
  /// `owner` is the op that has the block; none for the step itself.
  BlockVerifier(const Schedule &schedule, const Op *owner)
      : schedule(schedule), owner(owner) {}

  std::optional<Violation> run(const Block &block);

private:
  std::optional<Violation> touch(const Op &op, int stream, int buffer,
                                 bool isWrite);
  std::optional<Violation> touchAll(const Op &op, int stream);
  std::optional<Violation> checkJoined(int stream, int closerId) const;
  std::optional<Violation> addInner(const Op &outer, const Op &op);
  std::optional<Violation> add(const Op &op);

  const Schedule &schedule;
  const Op *owner;
  std::array<VectorClock, streamCount> clocks{};
  std::array<Access, streamCount> lastWork;
  /// An event that the block has not surely recorded last proves nothing, so it
  /// is left at zero.
  std::unordered_map<int, VectorClock> events;
  /// The device arena, the host arena, and a byte for each other buffer.
  std::array<AddressSpace, 3> spaces;
};
} // namespace

std::optional<Violation> BlockVerifier::touch(const Op &op, int stream,
                                              int buffer, bool isWrite) {
  const StreamProgram::Buffer &info = schedule.program.buffers[buffer];
  if (info.bytes == 0)
    return std::nullopt;
  AddressSpace &space =
      info.temporary ? spaces[static_cast<size_t>(info.memory)] : spaces.back();
  int64_t address = info.temporary ? schedule.offsets[buffer] : buffer;
  auto begin = space.splitAt(address);
  auto end = space.splitAt(address + (info.temporary ? info.bytes : 1));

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

std::optional<Violation> BlockVerifier::touchAll(const Op &op, int stream) {
  for (bool isWrite : {false, true})
    for (int buffer : isWrite ? op.writes : op.reads)
      if (std::optional<Violation> violation =
              touch(op, stream, buffer, isWrite))
        return violation;
  return std::nullopt;
}

std::optional<Violation> BlockVerifier::checkJoined(int stream,
                                                    int closerId) const {
  if (lastWork[stream].count > clocks[compute][stream])
    return Violation{Kind::MissingJoin, lastWork[stream].op, closerId};
  return std::nullopt;
}

/// Counts what the blocks of `op` do as the work of `outer`.
std::optional<Violation> BlockVerifier::addInner(const Op &outer,
                                                 const Op &op) {
  for (const Block &block : op.blocks) {
    for (const Op &inner : block) {
      events.erase(inner.record);
      std::optional<Violation> violation =
          checkJoined(static_cast<int>(inner.stream), outer.id);
      if (!violation)
        violation = touchAll(inner, compute);
      if (!violation)
        violation = addInner(outer, inner);
      if (violation)
        return violation;
    }
  }
  return std::nullopt;
}

std::optional<Violation> BlockVerifier::add(const Op &op) {
  int stream = static_cast<int>(op.stream);
  VectorClock &clock = clocks[stream];
  for (int event : op.waits)
    std::ranges::transform(clock, events[event], clock.begin(),
                           std::ranges::max);
  ++clock[stream];
  if (std::optional<Violation> violation = addInner(op, op))
    return violation;
  if (op.record >= 0)
    events[op.record] = clock;
  if (op.id == StreamProgram::syncOnly && op.reads.empty() && op.writes.empty())
    return std::nullopt;

  lastWork[stream] = {stream, clock[stream], op.id};
  if (owner != nullptr && clock[compute] == 0)
    return Violation{Kind::MissingFork, owner->id, op.id};
  return touchAll(op, stream);
}

std::optional<Violation> BlockVerifier::run(const Block &block) {
  for (const Op &op : block) {
    if (std::optional<Violation> violation = add(op))
      return violation;
    for (const Block &inner : op.blocks)
      if (std::optional<Violation> violation =
              BlockVerifier(schedule, &op).run(inner))
        return violation;
  }
  for (int stream = 0; stream < streamCount; ++stream)
    if (std::optional<Violation> violation =
            checkJoined(stream, Violation::none))
      return violation;
  return std::nullopt;
}

std::optional<Violation> shardfit::verifyOrdering(const Schedule &schedule) {
  return BlockVerifier(schedule, nullptr).run(schedule.program.body);
}
