//===- Verifier.h - Proves a schedule safe ----------------------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_VERIFIER_H
#define SHARDFIT_SOLVERS_VERIFIER_H

#include "shardfit/Solvers/Schedule.h"

#include <optional>
#include <span>
#include <string>

namespace shardfit {

struct Violation {
  enum class Kind : uint8_t {
    /// `secondOp` names a buffer or an event that does not exist, or has both
    /// blocks and buffers, or has blocks and is off the compute stream.
    Malformed,
    Misaligned,
    OutsideArena,
    /// `secondOp` may read a temporary that nothing has written.
    ReadBeforeWrite,
    /// Two temporaries share bytes while both are live. The ops are their
    /// first users.
    LiveOverlap,
    /// Two ops touch the same bytes, one writes, and no event orders them.
    Race,
    /// The compute stream does not wait for `firstOp` before the op with blocks
    /// `secondOp`, which use its stream, or before the end of a block or step.
    MissingJoin,
    /// `secondOp` does not wait for the compute stream to pass an edge of a
    /// block of `firstOp`.
    MissingFork,
    /// Devices in the group of the collective `secondOp` may differ in how they
    /// run the blocks of `firstOp`.
    DivergentCollective,
    /// Where rank 0 launches `firstOp`, `rank` launches `secondOp`, or launches
    /// the same op differently. Each is a collective, holds one, or is none.
    MismatchedCollective,
    /// `secondOp` does not see the same write to its buffer as in the source:
    /// one of the two writers is `firstOp`.
    BrokenDependence,
    /// `secondOp` is lost, repeated, new, changed, or in another block.
    ChangedOp,
  };

  static constexpr int none = -1;

  Kind kind = Kind::Malformed;
  /// Op ids, in program order, and the buffer that each touches.
  int firstOp = none, secondOp = none;
  int firstBuffer = none, secondBuffer = none;
  int rank = 0;
};

/// Checks a schedule from scratch, sharing no code with the scheduler. Returns
/// the first fault found.
std::optional<Violation> verify(const Schedule &schedule);

/// Checks the schedule of each rank, and that all launch the same collectives
/// in one order. Ranks may share a schedule, which is then checked once. An id
/// names the same op on every rank.
std::optional<Violation> verifyRanks(std::span<const Schedule *const> ranks);

/// Checks that `scheduled` has the ops of `source`, each in its own block, and
/// that each access to a buffer follows the same write.
std::optional<Violation> verifyDependences(const StreamProgram &source,
                                           const StreamProgram &scheduled);

/// One sentence, which names ops by id and buffers by index.
std::string describe(const Violation &violation);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_VERIFIER_H
