//===- Simulator.cpp - Predicts the time of a scheduled step --------------===//

#include "shardfit/Solvers/Simulator.h"

#include "Playback.h"

#include <algorithm>
#include <cmath>

using namespace shardfit;

using Op = StreamProgram::Op;
using Block = StreamProgram::Block;

namespace {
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

/// Sums in different orders differ in their last bits, which must not decide
/// between plans.
static double roundOff(double seconds) {
  constexpr int digits = 10;
  if (seconds <= 0 || !std::isfinite(seconds))
    return seconds;
  double scale = std::pow(10, digits - std::ceil(std::log10(seconds)));
  return std::round(seconds * scale) / scale;
}

Prediction shardfit::simulate(const StreamProgram &program) {
  SlowestBlocks slowest;
  Playback times = play(program.body, slowest, /*keepsMoments=*/false);
  double bound = std::max(CriticalPath(program, slowest).getSeconds(),
                          std::ranges::max(times.busy));
  return {.stepSeconds = roundOff(times.seconds),
          .lowerBoundSeconds = roundOff(std::min(bound, times.seconds)),
          .transferSeconds = roundOff(times.transfer),
          .exposedTransferSeconds = roundOff(times.exposed)};
}
