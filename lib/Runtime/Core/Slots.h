//===- Slots.h - The allocations of one device ------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_SLOTS_H
#define SHARDFIT_LIB_RUNTIME_CORE_SLOTS_H

#include "shardfit/Runtime/Core/Execute.h"

namespace shardfit::runtime {

/// The memory that descriptors name by slot, and the count of its bytes.
class Slots {
public:
  Slots(const Program &program, Device &device);

  /// The address of `bytes` bytes, `extraOffset` into a buffer. Throws unless
  /// they lie inside its slot.
  std::byte *resolve(ShardfitBuffer buffer, int64_t bytes,
                     int64_t extraOffset = 0) const;
  Memory memoryOf(ShardfitBuffer buffer) const;

  std::byte *argument(size_t index) const {
    return slots[ShardfitFirstArgument + index].data;
  }
  std::byte *result(size_t index) const {
    return slots[firstResult + index].data;
  }
  int64_t allocatedBytes(Memory memory) const {
    return memory == Memory::Device ? deviceBytes : hostBytes;
  }

private:
  struct Slot {
    std::byte *data;
    int64_t bytes;
    Memory memory;
  };

  const Slot &slotOf(ShardfitBuffer buffer) const;

  std::vector<Slot> slots;
  size_t firstResult;
  int64_t deviceBytes = 0, hostBytes = 0;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_SLOTS_H
