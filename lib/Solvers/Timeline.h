//===- Timeline.h - A stream program laid out in a row ----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_TIMELINE_H
#define SHARDFIT_LIB_SOLVERS_TIMELINE_H

#include "shardfit/Solvers/Offsets.h"
#include "shardfit/Solvers/Schedule.h"

#include <unordered_map>

namespace shardfit {

struct Timeline {
  /// By position. An op with blocks stands before each, and after the last.
  std::vector<const StreamProgram::Op *> ops;
  /// By buffer. Only temporaries that some op touches have a life.
  std::vector<Allocation> lives;
};

/// Another order for the ops of one block.
struct BlockOrder {
  /// A temporary that stays live until the first `opCount` ops are issued.
  struct Hold {
    int buffer, opCount;
  };

  /// Indices into the block.
  std::vector<int> ops;
  /// Those that end sooner come first.
  std::vector<Hold> holds;
};

/// A block that is left out keeps its order.
using BlockOrders =
    std::unordered_map<const StreamProgram::Block *, BlockOrder>;

/// The result points into `program`.
Timeline buildTimeline(const StreamProgram &program,
                       const BlockOrders &orders = {});

/// `timeline.lives`, with no space taken by the buffers of the other memory.
std::vector<Allocation> selectLives(const StreamProgram &program,
                                    const Timeline &timeline, Memory memory);

/// The live bytes of device temporaries at each position.
std::vector<int64_t> computeDeviceLoads(const StreamProgram &program,
                                        const Timeline &timeline);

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
