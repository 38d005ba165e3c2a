//===- Verifier.h - Proves a schedule safe ----------------------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_VERIFIER_H
#define SHARDFIT_SOLVERS_VERIFIER_H

#include "shardfit/Solvers/Schedule.h"

#include <optional>
#include <string>

namespace shardfit {

struct Violation {
  enum class Kind : uint8_t {
    /// `secondOp` names a buffer or an event that does not exist, or has both
    /// blocks and buffers.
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
    /// `secondOp`, or before the end of a block or of the step.
    MissingJoin,
    /// `secondOp` does not wait for the compute stream to pass an edge of a
    /// block of `firstOp`.
    MissingFork,
  };

  static constexpr int none = -1;

  Kind kind = Kind::Malformed;
  /// Op ids, in program order, and the buffer that each touches.
  int firstOp = none, secondOp = none;
  int firstBuffer = none, secondBuffer = none;
};

/// Checks a schedule from scratch, sharing no code with the scheduler. Returns
/// the first fault found.
std::optional<Violation> verify(const Schedule &schedule);

/// One sentence, which names ops by id and buffers by index.
std::string describe(const Violation &violation);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_VERIFIER_H
