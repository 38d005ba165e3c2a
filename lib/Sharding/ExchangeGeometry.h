//===- ExchangeGeometry.h - Windows and blocks of a dimension ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_EXCHANGEGEOMETRY_H
#define SHARDFIT_LIB_SHARDING_EXCHANGEGEOMETRY_H

#include "shardfit/Sharding/Exchange.h"

#include <algorithm>

namespace shardfit::detail {

/// The half-open range [begin, end). It is empty if they cross.
struct Interval {
  int64_t begin = 0, end = 0;

  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
  Interval operator&(Interval other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

/// What each source index holds and each target index wants, as elements of
/// the whole dimension.
struct DimGeometry {
  explicit DimGeometry(const ExchangeDim &dim)
      : extent(dim.extent), blockLength(blockSize(dim.extent, dim.from)),
        windowCount(sizeOf(dim.to)), offset(dim.offset), step(dim.step),
        length(dim.length) {}

  int64_t windowStart(int64_t index) const { return offset + index * step; }
  Interval window(int64_t index) const {
    int64_t start = windowStart(index);
    return Interval{start, start + length} & Interval{0, extent};
  }
  Interval block(int64_t index) const {
    return {index * blockLength, std::min((index + 1) * blockLength, extent)};
  }

  /// The indices of the blocks that hold a part of this window.
  Interval blocksMeeting(int64_t windowIndex) const;
  /// The indices of the windows that want a part of this block.
  Interval windowsMeeting(int64_t blockIndex) const;

  int64_t extent, blockLength, windowCount, offset, step, length;
};

/// The same exchange, with its axes cut until any two are equal or independent.
Exchange withCommonDigits(Exchange exchange);

/// The axes that split the source, in any dimension.
AxisList sourceAxes(const Exchange &exchange);

/// The axes that split the source but not the target: every device along them
/// wants the same boxes.
AxisList fanOutAxes(const Exchange &exchange);

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_EXCHANGEGEOMETRY_H
