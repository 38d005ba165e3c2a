//===- Playback.h - Plays the streams and events of a block -----*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_PLAYBACK_H
#define SHARDFIT_LIB_SOLVERS_PLAYBACK_H

#include "shardfit/Solvers/Schedule.h"

#include <array>
#include <bitset>
#include <unordered_map>

namespace shardfit {

/// Times are seconds from a start at which the streams in use are idle.
struct Playback {
  struct Moment {
    /// An op with blocks enters, plays some rounds, perhaps skips the rest, and
    /// leaves.
    enum class Kind : uint8_t { Run, Enter, Skip, Leave };

    Kind kind;
    const StreamProgram::Op *op;
    double start, finish;
  };

  double seconds = 0, transfer = 0, exposed = 0;
  std::array<double, streamCount> busy{};
  /// The streams that any block may use, played or not.
  std::bitset<streamCount> streams;
  /// In the order of issue.
  std::vector<Moment> moments;
};

/// For each branch, the block that was played.
using SlowestBlocks =
    std::unordered_map<const StreamProgram::Op *, const StreamProgram::Block *>;

Playback play(const StreamProgram::Block &block, SlowestBlocks &slowest,
              bool keepsMoments);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_PLAYBACK_H
