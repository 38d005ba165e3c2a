//===- MemoryKind.h - Where a shard is kept ---------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_MEMORYKIND_H
#define SHARDFIT_SUPPORT_MEMORYKIND_H

#include <cstdint>

namespace shardfit {

enum class MemoryKind : uint8_t { Device, PinnedHost, UnpinnedHost };

inline bool isOnHost(MemoryKind kind) { return kind != MemoryKind::Device; }

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_MEMORYKIND_H
