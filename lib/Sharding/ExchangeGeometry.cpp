//===- ExchangeGeometry.cpp - Windows and blocks of a dimension -----------===//

#include "ExchangeGeometry.h"

#include <functional>

using namespace shardfit;
using namespace shardfit::detail;

static int64_t floorDivide(int64_t value, int64_t positive) {
  return value / positive - (value % positive < 0 ? 1 : 0);
}

Interval DimGeometry::blocksMeeting(int64_t windowIndex) const {
  Interval wanted = window(windowIndex);
  if (wanted.size() == 0)
    return {};
  return {wanted.begin / blockLength, (wanted.end - 1) / blockLength + 1};
}

Interval DimGeometry::windowsMeeting(int64_t blockIndex) const {
  Interval held = block(blockIndex);
  if (held.size() == 0 || length == 0)
    return {};
  // They meet where least <= index * step <= most.
  int64_t least = held.begin - length + 1 - offset;
  int64_t most = held.end - 1 - offset;
  Interval all{0, windowCount};
  if (step > 0)
    return all &
           Interval{-floorDivide(-least, step), floorDivide(most, step) + 1};
  if (step < 0)
    return all &
           Interval{-floorDivide(most, -step), floorDivide(-least, -step) + 1};
  return least <= 0 && most >= 0 ? all : Interval{};
}

/// `strides` fall.
static void cutAt(const std::vector<int64_t> &strides, AxisList &axes) {
  for (size_t i = 0; i < axes.size(); ++i) {
    auto [stride, size] = axes[i];
    int64_t top = stride * size;
    auto cut = std::ranges::find_if(strides, [&](int64_t inner) {
      return inner > stride && inner < top && inner % stride == 0 &&
             top % inner == 0;
    });
    if (cut == strides.end())
      continue;
    axes[i] = {*cut, top / *cut};
    axes.insert(axes.begin() + static_cast<ptrdiff_t>(i) + 1,
                {stride, *cut / stride});
  }
}

Exchange detail::withCommonDigits(Exchange exchange) {
  std::vector<int64_t> strides;
  for (const ExchangeDim &dim : exchange.dims)
    for (const AxisList *axes : {&dim.from, &dim.to})
      for (Axis axis : *axes)
        strides.insert(strides.end(), {axis.stride, axis.stride * axis.size});
  std::ranges::sort(strides, std::greater());
  for (ExchangeDim &dim : exchange.dims) {
    cutAt(strides, dim.from);
    cutAt(strides, dim.to);
  }
  return exchange;
}

AxisList detail::sourceAxes(const Exchange &exchange) {
  AxisList axes;
  for (const ExchangeDim &dim : exchange.dims)
    axes.insert(axes.end(), dim.from.begin(), dim.from.end());
  return axes;
}

AxisList detail::fanOutAxes(const Exchange &exchange) {
  AxisList axes = sourceAxes(exchange);
  for (const ExchangeDim &dim : exchange.dims)
    std::erase_if(axes, [&](Axis axis) { return contains(dim.to, axis); });
  return axes;
}
