//===- Programs.h - Stream programs and naive checks ------------*- C++ -*-===//

#ifndef SHARDFIT_TEST_SOLVERS_PROGRAMS_H
#define SHARDFIT_TEST_SOLVERS_PROGRAMS_H

#include "shardfit/Solvers/Schedule.h"

namespace shardfit::test {

/// Ops on every stream, which read only what has been written, with loops and
/// branches nested up to `depth`.
StreamProgram makeRandomProgram(int seed, int depth);

/// The ops without blocks along one way through the loops and branches. A seed
/// gives the same way for a program and for its schedule. The waits and the
/// record of an op with blocks become ops of their own.
StreamProgram::Block unroll(const StreamProgram &program, int seed);

/// Compares all pairs of unrolled ops: conflicts must be ordered, and the
/// compute stream must end after all work.
bool isRaceFree(const Schedule &schedule, int seed);

/// Runs the schedule in order on arenas of symbols, a byte at a time. Every
/// read must see the same write as it does in `original`.
bool keepsMeaning(const StreamProgram &original, const Schedule &schedule,
                  int seed);

/// The ops of all blocks, in program order.
std::vector<StreamProgram::Op *> listOps(StreamProgram::Block &block);

inline StreamProgram::Op makeKernel(int id, std::vector<int> reads,
                                    std::vector<int> writes,
                                    double seconds = 1) {
  return {id, Stream::Compute, std::move(reads), std::move(writes), seconds};
}

inline StreamProgram::Op makeTransfer(int id, Stream stream,
                                      std::vector<int> reads,
                                      std::vector<int> writes,
                                      double seconds = 1) {
  return {id, stream, std::move(reads), std::move(writes), seconds, true};
}

inline StreamProgram::Op makeLoop(int id,
                                  std::vector<StreamProgram::Block> blocks,
                                  int64_t tripCount = 1) {
  return {.id = id,
          .isOrdered = true,
          .blocks = std::move(blocks),
          .isLoop = true,
          .tripCount = tripCount};
}

inline StreamProgram::Op makeBranch(int id,
                                    std::vector<StreamProgram::Block> blocks) {
  return {.id = id, .isOrdered = true, .blocks = std::move(blocks)};
}

} // namespace shardfit::test

#endif // SHARDFIT_TEST_SOLVERS_PROGRAMS_H
