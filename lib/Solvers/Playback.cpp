//===- Playback.cpp - Plays the streams and events of a block -------------===//

#include "Playback.h"

#include "shardfit/Solvers/Simulator.h"

#include <algorithm>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;
using Kind = Playback::Moment::Kind;

namespace {
struct Interval {
  double start, finish;
};
} // namespace

/// The time in which a transfer runs and no compute does. The computes are
/// disjoint and in order.
static double measureExposed(std::vector<Interval> &transfers,
                             const std::vector<Interval> &computes) {
  std::ranges::sort(transfers, {}, &Interval::start);
  double exposed = 0, now = 0;
  auto compute = computes.begin();
  for (Interval transfer : transfers) {
    now = std::max(now, transfer.start);
    while (now < transfer.finish) {
      if (compute != computes.end() && compute->start <= now) {
        now = std::max(now, (compute++)->finish);
        continue;
      }
      double until = compute == computes.end()
                         ? transfer.finish
                         : std::min(transfer.finish, compute->start);
      exposed += until - now;
      now = until;
    }
  }
  return exposed;
}

static void addTotals(Playback &into, const Playback &part, double repeats) {
  into.transfer += repeats * part.transfer;
  into.exposed += repeats * part.exposed;
  for (int stream = 0; stream < streamCount; ++stream)
    into.busy[stream] += repeats * part.busy[stream];
}

static void addMoments(Playback &into, const Playback &part, double start) {
  for (const Playback::Moment &moment : part.moments)
    into.moments.push_back(
        {moment.kind, moment.op, start + moment.start, start + moment.finish});
}

/// One round of a loop, or the slowest block of a branch.
static Playback playRound(const Op &op, SlowestBlocks &slowest,
                          bool keepsMoments) {
  Playback round;
  std::bitset<streamCount> streams;
  for (const Block &block : op.blocks) {
    Playback inner = play(block, slowest, keepsMoments);
    streams |= inner.streams;
    if (op.isLoop) {
      addTotals(round, inner, 1);
      addMoments(round, inner, round.seconds);
      round.seconds += inner.seconds;
    } else if (!slowest.contains(&op) || inner.seconds > round.seconds) {
      round = std::move(inner);
      slowest[&op] = &block;
    }
  }
  round.streams = streams;
  return round;
}

/// Adds an op with blocks to `into`, and returns when it finishes.
static double addRounds(const Op &op, const Playback &round, double start,
                        bool keepsMoments, Playback &into) {
  int64_t rounds = op.isLoop ? op.tripCount : 1;
  auto startOf = [&](int64_t index) {
    return start + static_cast<double>(index) * round.seconds;
  };
  addTotals(into, round, static_cast<double>(rounds));
  double finish = startOf(rounds);
  if (!keepsMoments)
    return finish;

  into.moments.push_back({Kind::Enter, &op, start, finish});
  int64_t shown = std::min<int64_t>(rounds, StepTrace::shownRounds);
  for (int64_t index = 0; index < shown; ++index)
    addMoments(into, round, startOf(index));
  if (shown < rounds)
    into.moments.push_back({Kind::Skip, &op, startOf(shown), finish});
  into.moments.push_back({Kind::Leave, &op, start, finish});
  return finish;
}

Playback shardfit::play(const Block &block, SlowestBlocks &slowest,
                        bool keepsMoments) {
  Playback result;
  std::array<double, streamCount> freeAt{};
  std::unordered_map<int, double> recordedAt;
  std::vector<Interval> transfers, computes;
  for (const Op &op : block) {
    auto stream = static_cast<size_t>(op.stream);
    double start = freeAt[stream];
    for (int event : op.waits)
      start = std::max(start, recordedAt[event]);
    double finish = start + op.seconds;
    if (!op.blocks.empty()) {
      // Its blocks count the time in which the compute stream waits.
      Playback round = playRound(op, slowest, keepsMoments);
      finish = addRounds(op, round, start, keepsMoments, result);
      result.streams |= round.streams;
      for (int used = 0; used < streamCount; ++used)
        if (round.streams[used])
          freeAt[used] = finish;
    } else {
      result.busy[stream] += op.seconds;
      if (keepsMoments && op.id != StreamProgram::syncOnly)
        result.moments.push_back({Kind::Run, &op, start, finish});
    }

    freeAt[stream] = finish;
    result.streams.set(stream);
    if (op.record >= 0)
      recordedAt[op.record] = finish;
    result.seconds = std::max(result.seconds, finish);
    if (op.isTransfer) {
      result.transfer += op.seconds;
      transfers.push_back({start, finish});
    } else if (op.stream == Stream::Compute) {
      computes.push_back({start, finish});
    }
  }
  result.exposed = std::min(
      result.exposed + measureExposed(transfers, computes), result.transfer);
  return result;
}
