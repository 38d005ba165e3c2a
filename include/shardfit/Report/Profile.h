//===- Profile.h - A predicted step, moment by moment -----------*- C++ -*-===//

#ifndef SHARDFIT_REPORT_PROFILE_H
#define SHARDFIT_REPORT_PROFILE_H

#include "shardfit/Support/Stream.h"

#include <string>
#include <vector>

namespace shardfit {

/// What a value is to the step.
enum class BufferRole : uint8_t {
  Argument,
  Result,
  Constant,
  Computed,
  /// Made a second time, to save memory.
  Recomputed,
  /// The result of a collective.
  Received,
  /// Copied from the host.
  Uploaded,
  Workspace,
};

/// Times are seconds from the start of the step. A loop shows its first rounds
/// and then one span, on the compute stream, for the rest.
struct Profile {
  struct Span {
    Stream stream = Stream::Compute;
    double start = 0, seconds = 0;
    /// Such as `matmul` or `all_gather {data}`.
    std::string name;
    std::string location;
    /// What a transfer moves.
    int64_t bytes = 0;
  };

  /// Device memory that is held from `from` until `until`.
  struct Buffer {
    int64_t bytes = 0;
    BufferRole role = BufferRole::Computed;
    double from = 0, until = 0;
    /// Such as `argument 3 (w)`; empty for a temporary.
    std::string name;
    /// Of the whole tensor that it holds a shard of, such as `tensor<8x4xf32>`
    /// and `[{data}, {}]`; either may be empty.
    std::string shape, sharding;
    std::string location;

    /// Its name or else its role, and then its shape.
    std::string describe() const;
  };

  std::vector<Span> spans;
  std::vector<Buffer> buffers;
};

} // namespace shardfit

#endif // SHARDFIT_REPORT_PROFILE_H
