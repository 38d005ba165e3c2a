//===- Simulator.cpp - Predicts the time of a scheduled step --------------===//

#include "shardfit/Solvers/Simulator.h"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;

namespace {
struct Times {
  double step = 0, transfer = 0, exposed = 0;
  std::array<double, streamCount> busy{};

  void add(const Times &other, double repeats) {
    step += repeats * other.step;
    transfer += repeats * other.transfer;
    exposed += repeats * other.exposed;
    for (int stream = 0; stream < streamCount; ++stream)
      busy[stream] += repeats * other.busy[stream];
  }
};

/// A moment at which a transfer, or useful compute, starts or stops.
struct Change {
  double time;
  int transfers, computes;
};

using SlowestBlocks = std::unordered_map<const Op *, const Block *>;

/// The longest chain of reads after writes, with no limit on streams.
class CriticalPath {
public:
  CriticalPath(const StreamProgram &program, const SlowestBlocks &slowest)
      : slowest(slowest), writtenAt(program.buffers.size()) {
    follow(program.body, 1);
  }
  double getSeconds() const { return seconds; }

private:
  /// Longer loops are extrapolated from the second half of these iterations.
  static constexpr int64_t playedIterations = 4;
  /// Loops nested deeper than this allows count once, which is still a bound.
  static constexpr int64_t maxPlays = 64;

  void follow(const Block &block, int64_t plays);
  void followLoop(const Op &loop, int64_t plays);

  const SlowestBlocks &slowest;
  std::vector<double> writtenAt;
  /// Each write so far, as its buffer and the time that it replaced.
  std::vector<std::pair<int, double>> journal;
  double seconds = 0;
};
} // namespace

void CriticalPath::follow(const Block &block, int64_t plays) {
  for (const Op &op : block) {
    if (!op.blocks.empty()) {
      if (op.isLoop)
        followLoop(op, plays);
      else
        follow(*slowest.at(&op), plays);
      continue;
    }
    double start = 0;
    for (int buffer : op.reads)
      start = std::max(start, writtenAt[buffer]);
    for (int buffer : op.writes) {
      journal.emplace_back(buffer, writtenAt[buffer]);
      writtenAt[buffer] = start + op.seconds;
    }
    seconds = std::max(seconds, start + op.seconds);
  }
}

void CriticalPath::followLoop(const Op &loop, int64_t plays) {
  int64_t played =
      std::min(loop.tripCount, plays < maxPlays ? playedIterations : 1);
  size_t halfway = 0;
  for (int64_t iteration = 0; iteration < played; ++iteration) {
    if (iteration == playedIterations / 2)
      halfway = journal.size();
    for (const Block &block : loop.blocks)
      follow(block, plays * played);
  }
  if (played < playedIterations)
    return;

  std::unordered_map<int, double> atHalfway(
      journal.begin() + static_cast<ptrdiff_t>(halfway), journal.end());
  double halvesLeft = 2 * static_cast<double>(loop.tripCount - played) /
                      static_cast<double>(played);
  for (auto [buffer, earlier] : atHalfway) {
    writtenAt[buffer] +=
        halvesLeft * std::max(0.0, writtenAt[buffer] - earlier);
    seconds = std::max(seconds, writtenAt[buffer]);
  }
}

static double measureExposed(std::vector<Change> &changes) {
  std::ranges::sort(changes, {}, &Change::time);
  double exposed = 0;
  Change now{};
  for (Change change : changes) {
    if (now.transfers > 0 && now.computes == 0)
      exposed += change.time - now.time;
    now = {change.time, now.transfers + change.transfers,
           now.computes + change.computes};
  }
  return exposed;
}

/// Plays ops without blocks, from a moment at which every stream is idle.
static Times playRun(std::span<const Op> ops) {
  Times times;
  std::array<double, streamCount> freeAt{};
  std::unordered_map<int, double> recordedAt;
  std::vector<Change> changes;
  for (const Op &op : ops) {
    auto stream = static_cast<size_t>(op.stream);
    double start = freeAt[stream];
    for (int event : op.waits)
      start = std::max(start, recordedAt[event]);
    double finish = freeAt[stream] = start + op.seconds;
    if (op.record >= 0)
      recordedAt[op.record] = finish;

    times.step = std::max(times.step, finish);
    times.busy[stream] += op.seconds;
    if (op.isTransfer) {
      times.transfer += op.seconds;
      changes.insert(changes.end(), {{start, 1, 0}, {finish, -1, 0}});
    } else if (op.stream == Stream::Compute) {
      changes.insert(changes.end(), {{start, 0, 1}, {finish, 0, -1}});
    }
  }
  times.exposed = std::min(measureExposed(changes), times.transfer);
  return times;
}

static Times playBlock(const Block &block, SlowestBlocks &slowest);

static Times playNested(const Op &op, SlowestBlocks &slowest) {
  Times times;
  for (const Block &block : op.blocks) {
    Times inner = playBlock(block, slowest);
    if (op.isLoop) {
      times.add(inner, static_cast<double>(op.tripCount));
    } else if (!slowest.contains(&op) || inner.step > times.step) {
      times = inner;
      slowest[&op] = &block;
    }
  }
  return times;
}

/// The streams join at the edges of blocks, so the parts simply add up.
static Times playBlock(const Block &block, SlowestBlocks &slowest) {
  Times times;
  for (auto begin = block.begin(); begin != block.end();) {
    auto end = std::find_if(begin, block.end(),
                            [](const Op &op) { return !op.blocks.empty(); });
    times.add(playRun({begin, end}), 1);
    if (end != block.end())
      times.add(playNested(*end++, slowest), 1);
    begin = end;
  }
  return times;
}

Prediction shardfit::simulate(const StreamProgram &program) {
  SlowestBlocks slowest;
  Times times = playBlock(program.body, slowest);
  double bound = std::max(CriticalPath(program, slowest).getSeconds(),
                          std::ranges::max(times.busy));
  return {.stepSeconds = times.step,
          .lowerBoundSeconds = std::min(bound, times.step),
          .transferSeconds = times.transfer,
          .exposedTransferSeconds = times.exposed};
}
