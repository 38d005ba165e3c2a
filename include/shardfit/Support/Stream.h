//===- Stream.h - The streams of a device -----------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_STREAM_H
#define SHARDFIT_SUPPORT_STREAM_H

#include <cstdint>

namespace shardfit {

/// In the order of their creation. Artifacts store these numbers.
enum class Stream : uint8_t {
  Compute,
  /// Collectives whose groups stay inside a node.
  Node,
  /// Collectives that cross nodes.
  Network,
  Upload,
  Download,
  /// Kernels, products and FFTs that the host's CPU runs, on host memory.
  Host,
};

constexpr int streamCount = 6;

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_STREAM_H
