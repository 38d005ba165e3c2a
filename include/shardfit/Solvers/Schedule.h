//===- Schedule.h - Streams, events and arena offsets -----------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_SCHEDULE_H
#define SHARDFIT_SOLVERS_SCHEDULE_H

#include "shardfit/Solvers/TaskGraph.h"
#include "shardfit/Support/Stream.h"

namespace shardfit {

/// Work on mutable buffers that is correct when run in order on one stream.
struct StreamProgram {
  struct Buffer {
    int64_t bytes = 0;
    Memory memory = Memory::Device;
    /// Lives in an arena. The others are arguments, results and constants.
    bool temporary = true;
    /// A power of two.
    int64_t alignment = 1;
  };

  struct Op;
  using Block = std::vector<Op>;

  struct Op {
    /// The caller's name for the op; unique and not negative.
    int id = 0;
    Stream stream = Stream::Compute;
    /// An op that keeps part of a buffer lists it in both. No op moves past one
    /// that lists no buffers.
    std::vector<int> reads, writes;
    double seconds = 0;
    /// A collective or a host copy, whatever its stream.
    bool isTransfer = false;
    /// Ordered ops keep their order among themselves. Collectives are ordered,
    /// and so is an op with blocks.
    bool isOrdered = false;

    /// A loop runs all its blocks in turn, any number of times, and may leave
    /// after any block. A branch runs one. Such an op touches no buffer itself.
    std::vector<Block> blocks;
    bool isLoop = false;
    /// For prediction only.
    int64_t tripCount = 1;

    /// Filled in by the scheduler: events that `stream` waits for before the
    /// op, and the event, if any, that it records after.
    std::vector<int> waits;
    int record = -1;
  };

  /// The `id` of an op that the scheduler adds only to wait or record.
  static constexpr int syncOnly = -1;

  std::vector<Buffer> buffers;
  Block body;
};

struct ScheduleOptions {
  /// Transfers may start early, and keep their buffers longer, while the device
  /// arena stays within this. Zero keeps the least memory.
  int64_t deviceArenaLimit = 0;
};

struct Schedule {
  /// The same ops, perhaps moved within their blocks, with their events. All
  /// streams have joined the compute stream when the body ends.
  StreamProgram program;
  int eventCount = 0;
  /// For each temporary, its place in the arena of its memory.
  std::vector<int64_t> offsets;
  int64_t deviceArenaBytes = 0, hostArenaBytes = 0;
  /// The device temporaries that are live at the fullest moment, and their sum.
  std::vector<int> liveAtPeak;
  int64_t deviceLiveBytes = 0;
};

Schedule schedule(const StreamProgram &program, const ScheduleOptions &options);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_SCHEDULE_H
