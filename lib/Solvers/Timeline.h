//===- Timeline.h - A stream program laid out in a row ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_TIMELINE_H
#define SHARDFIT_LIB_SOLVERS_TIMELINE_H

#include "shardfit/Solvers/Offsets.h"
#include "shardfit/Solvers/Schedule.h"

namespace shardfit {

struct Timeline {
  /// Neighbouring ops without blocks, from `begin` up to but not `end`. Ops
  /// move only inside their run, and all streams join after it.
  struct Run {
    int begin = 0, end = 0;
    /// The product of the trip counts around it.
    double repeats = 1;
  };

  /// By position. An op with blocks stands before each, and after the last.
  std::vector<const StreamProgram::Op *> ops;
  std::vector<Run> runs;
  /// By buffer. Only temporaries that some op touches have a life.
  std::vector<Allocation> lives;
};

/// The result points into `program`.
Timeline buildTimeline(const StreamProgram &program);

/// `timeline.lives`, with no space taken by the buffers of the other memory.
std::vector<Allocation> selectLives(const StreamProgram &program,
                                    const Timeline &timeline, Memory memory);

/// Calls `visit` on each read and then each write, so perhaps twice a buffer.
template <typename Visit>
void forEachBuffer(const StreamProgram::Op &op, Visit visit) {
  for (int buffer : op.reads)
    visit(buffer);
  for (int buffer : op.writes)
    visit(buffer);
}

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_TIMELINE_H
