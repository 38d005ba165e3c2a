//===- HostMemory.cpp - The memory of CPU devices -------------------------===//

#include "HostMemory.h"

#include "shardfit/Runtime/Core/Device.h"
#include "shardfit/Runtime/Failure.h"
#include "shardfit/Support/ByteSize.h"

#include <cstring>
#include <sys/mman.h>

using namespace shardfit;
using namespace shardfit::runtime;

static constexpr int64_t hugePageBytes = int64_t{2} * 1024 * 1024;

std::byte *HostMemory::allocate(int64_t bytes) {
  bool isHuge = bytes >= hugePageBytes;
  std::unique_lock lock(mutex);
  // Tensors that all started on a huge page would compete for cache sets.
  int64_t skew =
      isHuge ? std::ssize(blocks) % 16 * 17 * allocationAlignment : 0;
  int64_t total = std::max<int64_t>(skew + bytes, 1);
  void *block = nullptr;
  if (posix_memalign(&block, isHuge ? hugePageBytes : allocationAlignment,
                     total) != 0)
    fail("cannot allocate ", formatByteSize(bytes), ": out of host memory");
  blocks.push_back(std::unique_ptr<void, Free>(block));
  lock.unlock();

  if (isHuge)
    madvise(block, total, MADV_HUGEPAGE);
  std::memset(block, 0, total);
  return static_cast<std::byte *>(block) + skew;
}
