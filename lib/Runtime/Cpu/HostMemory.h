//===- HostMemory.h - The memory of CPU devices -----------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_HOSTMEMORY_H
#define SHARDFIT_LIB_RUNTIME_CPU_HOSTMEMORY_H

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace shardfit::runtime {

/// Owns what it allocates. Thread-safe.
class HostMemory {
public:
  /// Zeroed, which also maps the pages before the first step is timed.
  std::byte *allocate(int64_t bytes);

private:
  struct Free {
    void operator()(void *block) const { std::free(block); }
  };

  std::mutex mutex;
  std::vector<std::unique_ptr<void, Free>> blocks;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_HOSTMEMORY_H
