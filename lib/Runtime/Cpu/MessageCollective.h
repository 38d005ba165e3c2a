//===- MessageCollective.h - Collectives that span processes ----*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_MESSAGECOLLECTIVE_H
#define SHARDFIT_LIB_RUNTIME_CPU_MESSAGECOLLECTIVE_H

#include "Job.h"

#include "shardfit/Runtime/Core/Device.h"

namespace shardfit::runtime {

/// One member's part in a collective, as messages on its stream. Each element
/// is reduced once, in the order of the group, so the bits are those of a run
/// in one process. MPI's own reductions promise neither, and lack the 16-bit
/// floats.
struct MessageCollective {
  /// What `staging` holds for a group of up to this size.
  static int64_t stagingBytes(int64_t members);

  void enqueue() const;

  Device &device;
  Stream stream;
  const CollectiveCall &call;
  /// The positions of the group, and this device's index among them.
  std::span<const int64_t> members;
  int64_t self;
  /// Memory of this stream alone, for a reduction.
  std::byte *staging;
  std::function<void(JobPtr)> enqueueJob;

private:
  /// A member's piece of a buffer, in elements.
  struct Piece {
    int64_t begin, count;
  };

  Piece pieceOf(int64_t member) const;
  void reducePieces(std::byte *target) const;
  /// Sends each peer what `sourceFor` gives, and receives its piece of the
  /// target.
  void spread(const std::function<const std::byte *(int64_t)> &sourceFor) const;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_MESSAGECOLLECTIVE_H
