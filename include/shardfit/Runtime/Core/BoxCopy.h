//===- BoxCopy.h - Copying a box between two arrays -------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_BOXCOPY_H
#define SHARDFIT_RUNTIME_CORE_BOXCOPY_H

#include "shardfit/Sharding/Layout.h"

#include <cstddef>

namespace shardfit::runtime {

/// A nest of loops around the copy of one run of bytes.
struct BoxCopy {
  struct Loop {
    int64_t count, sourceStride, targetStride;
  };
  /// A box's place in a row-major array.
  struct Place {
    Shape array, corner;
  };

  /// Uses as few loops as it can. The box must not be empty.
  static BoxCopy plan(const Shape &box, int64_t elementBytes,
                      const Place &source, const Place &target);

  int64_t runCount() const;
  /// The offsets in the source and the target of one run.
  std::pair<int64_t, int64_t> locate(int64_t run) const;
  /// Copies runs [begin, end) in host memory.
  void apply(const std::byte *source, std::byte *target, int64_t begin,
             int64_t end) const;

  int64_t sourceOffset = 0, targetOffset = 0, runBytes = 0;
  /// Innermost first. Strides are in bytes.
  std::vector<Loop> loops;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_BOXCOPY_H
