//===- VerifyMemory.cpp - Checks offsets and liveness ---------------------===//

#include "VerifierChecks.h"

#include <algorithm>
#include <map>
#include <tuple>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Violation::Kind;

namespace {
class MemoryVerifier {
public:
  explicit MemoryVerifier(const Schedule &schedule)
      : schedule(schedule), buffers(schedule.program.buffers),
        uses(buffers.size()), isWritten(buffers.size()) {}

  std::optional<Violation> run() {
    checkBlock(schedule.program.body);
    if (!violation)
      checkOverlaps();
    return violation;
  }

private:
  struct Loop {
    int entry, exit, outer;
  };
  /// The first and last accesses, and the innermost loops around them.
  struct Uses {
    int first = -1, last = -1, firstLoop = -1, lastLoop = -1;
    int firstOp = Violation::none;
  };

  void fail(Kind kind, const Op &op, int buffer) {
    if (!violation)
      violation = {.kind = kind, .secondOp = op.id, .secondBuffer = buffer};
  }
  void checkPlacement(const Op &op, int buffer);
  void checkAccess(const Op &op, int buffer, bool isWrite);
  void checkBranch(const Op &op);
  void checkBlock(const Block &block);
  std::pair<int, int> findLiveSpan(const Uses &use) const;
  void checkOverlaps();

  const Schedule &schedule;
  const std::vector<StreamProgram::Buffer> &buffers;
  std::vector<Uses> uses;
  std::vector<Loop> loops;
  /// Written on every path to here; as a set, and in the order of writing.
  std::vector<bool> isWritten;
  std::vector<int> written;
  int now = 0, currentLoop = -1;
  std::optional<Violation> violation;
};
} // namespace

void MemoryVerifier::checkPlacement(const Op &op, int buffer) {
  const StreamProgram::Buffer &space = buffers[buffer];
  int64_t arenaBytes = space.memory == Memory::Device
                           ? schedule.deviceArenaBytes
                           : schedule.hostArenaBytes;
  if (buffer >= std::ssize(schedule.offsets) || schedule.offsets[buffer] < 0 ||
      schedule.offsets[buffer] > arenaBytes - space.bytes)
    fail(Kind::OutsideArena, op, buffer);
  else if (space.alignment < 1 ||
           schedule.offsets[buffer] % space.alignment != 0)
    fail(Kind::Misaligned, op, buffer);
}

void MemoryVerifier::checkAccess(const Op &op, int buffer, bool isWrite) {
  if (buffer < 0 || buffer >= std::ssize(buffers) || !op.blocks.empty()) {
    fail(Kind::Malformed, op, buffer);
    return;
  }
  if (!buffers[buffer].temporary || buffers[buffer].bytes == 0)
    return;
  Uses &use = uses[buffer];
  if (use.first < 0) {
    checkPlacement(op, buffer);
    use = {.first = now, .firstLoop = currentLoop, .firstOp = op.id};
  }
  use.last = now;
  use.lastLoop = currentLoop;

  if (isWritten[buffer])
    return;
  if (!isWrite)
    fail(Kind::ReadBeforeWrite, op, buffer);
  isWritten[buffer] = true;
  written.push_back(buffer);
}

/// After a branch, a buffer is written only if every block wrote it.
void MemoryVerifier::checkBranch(const Op &op) {
  size_t writtenBefore = written.size();
  std::map<int, size_t> writerCounts;
  for (const Block &block : op.blocks) {
    checkBlock(block);
    for (; written.size() > writtenBefore; written.pop_back()) {
      ++writerCounts[written.back()];
      isWritten[written.back()] = false;
    }
  }
  for (auto [buffer, count] : writerCounts) {
    if (count < op.blocks.size())
      continue;
    isWritten[buffer] = true;
    written.push_back(buffer);
  }
}

void MemoryVerifier::checkBlock(const Block &block) {
  for (const Op &op : block) {
    ++now;
    if (op.record >= schedule.eventCount ||
        (!op.blocks.empty() && op.stream != Stream::Compute) ||
        std::ranges::any_of(op.waits, [&](int event) {
          return event < 0 || event >= schedule.eventCount;
        }))
      fail(Kind::Malformed, op, Violation::none);
    for (int buffer : op.reads)
      checkAccess(op, buffer, false);
    for (int buffer : op.writes)
      checkAccess(op, buffer, true);

    if (!op.isLoop) {
      checkBranch(op);
      continue;
    }
    loops.push_back({now, now, currentLoop});
    currentLoop = static_cast<int>(loops.size()) - 1;
    for (const Block &inner : op.blocks)
      checkBlock(inner);
    loops[currentLoop].exit = now;
    currentLoop = loops[currentLoop].outer;
  }
}

/// A buffer is live all through any loop that its uses enter or leave. One
/// that a loop contains is written anew before each iteration reads it.
std::pair<int, int> MemoryVerifier::findLiveSpan(const Uses &use) const {
  std::pair span(use.first, use.last);
  for (int loop = use.firstLoop; loop >= 0 && loops[loop].exit < use.last;
       loop = loops[loop].outer)
    span.first = loops[loop].entry;
  for (int loop = use.lastLoop; loop >= 0 && loops[loop].entry > use.first;
       loop = loops[loop].outer)
    span.second = loops[loop].exit;
  return span;
}

void MemoryVerifier::checkOverlaps() {
  std::vector<std::tuple<int, bool, int>> changes;
  for (int buffer = 0; buffer < std::ssize(buffers); ++buffer) {
    if (uses[buffer].first < 0)
      continue;
    auto [from, to] = findLiveSpan(uses[buffer]);
    changes.emplace_back(from, false, buffer);
    changes.emplace_back(to, true, buffer);
  }
  std::ranges::sort(changes);

  // Keyed by where each live buffer ends.
  std::map<std::pair<Memory, int64_t>, int> live;
  for (auto [time, dies, buffer] : changes) {
    Memory memory = buffers[buffer].memory;
    int64_t begin = schedule.offsets[buffer];
    int64_t end = begin + buffers[buffer].bytes;
    if (dies) {
      live.erase({memory, end});
      continue;
    }
    auto next = live.upper_bound({memory, begin});
    if (next != live.end() && next->first.first == memory &&
        schedule.offsets[next->second] < end) {
      auto [first, second] = std::ranges::minmax(
          {next->second, buffer}, {}, [&](int one) { return uses[one].first; });
      violation = {Kind::LiveOverlap, uses[first].firstOp, uses[second].firstOp,
                   first, second};
      return;
    }
    live[{memory, end}] = buffer;
  }
}

std::optional<Violation> shardfit::verifyMemory(const Schedule &schedule) {
  return MemoryVerifier(schedule).run();
}
