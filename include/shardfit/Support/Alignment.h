//===- Alignment.h - Where a buffer may start -------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_ALIGNMENT_H
#define SHARDFIT_SUPPORT_ALIGNMENT_H

#include <algorithm>
#include <bit>
#include <cstdint>

namespace shardfit {

/// Large buffers get the alignment that cuBLASLt prefers; small ones waste
/// less.
constexpr int64_t alignmentFor(int64_t bytes) {
  if (bytes >= 4096)
    return 256;
  return std::clamp<int64_t>(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes))), 1,
      16);
}

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_ALIGNMENT_H
