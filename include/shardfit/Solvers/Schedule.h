//===- Schedule.h - Streams, events and arena offsets -----------*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_SCHEDULE_H
#define SHARDFIT_SOLVERS_SCHEDULE_H

#include "shardfit/Solvers/TaskGraph.h"
#include "shardfit/Support/Stream.h"

#include <optional>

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

  /// What the devices of a collective must agree on.
  struct Signature {
    /// The caller's number for the kind of collective.
    int kind = 0;
    /// A bit for each prime digit of the mesh along which the group extends.
    uint64_t group = 0;
    int64_t bytes = 0;

    bool operator==(const Signature &) const = default;
  };

  struct Op;
  using Block = std::vector<Op>;

  struct Op {
    /// The caller's name for the op; unique and not negative.
    int id = 0;
    Stream stream = Stream::Compute;
    /// An op that keeps part of a buffer lists it in both. No op moves past one
    /// that has neither buffers nor blocks.
    std::vector<int> reads, writes;
    double seconds = 0;
    /// A collective or a host copy, whatever its stream.
    bool isTransfer = false;
    /// Ordered ops keep their order among themselves. An op with blocks is
    /// ordered.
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

    /// For the verifier only: the signature of a collective, and the digits of
    /// the mesh along which devices may run an op's blocks differently.
    std::optional<Signature> collective;
    uint64_t divergentDigits = 0;
  };

  /// The `id` of an op that the scheduler adds only to wait or record.
  static constexpr int syncOnly = -1;

  std::vector<Buffer> buffers;
  Block body;
};

struct ScheduleOptions {
  /// Transfers may start early, and keep their buffers longer, while the device
  /// arena stays within this. Or within the least arena, if that is more; but a
  /// frugal plan for zero moves no op.
  int64_t deviceArenaLimit = 0;
  /// Searches for the least memory that is as quick. Otherwise makes one plan,
  /// whose live bytes are within the limit or as few as the order allows; the
  /// gaps in its arena may pass the limit.
  bool isFrugal = true;
};

struct Schedule {
  /// The ids of the first and last ops, in the order of `program`, at which a
  /// temporary holds its bytes. An op with blocks stands for one of their
  /// edges.
  struct Life {
    int firstOp = -1, lastOp = -1;
  };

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
  /// By buffer. Only temporaries that some op touches have a life.
  std::vector<Life> lives;
};

Schedule schedule(const StreamProgram &program, const ScheduleOptions &options);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_SCHEDULE_H
