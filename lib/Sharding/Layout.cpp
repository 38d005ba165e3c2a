//===- Layout.cpp - Where the elements of a tensor are --------------------===//

#include "shardfit/Sharding/Layout.h"

#include <algorithm>
#include <functional>

using namespace shardfit;

int64_t shardfit::sizeOf(const AxisList &axes) {
  int64_t size = 1;
  for (Axis axis : axes)
    size *= axis.size;
  return size;
}

int64_t shardfit::indexIn(const AxisList &axes, int64_t position) {
  int64_t index = 0;
  for (Axis axis : axes)
    index = index * axis.size + axis.indexOf(position);
  return index;
}

int64_t shardfit::peerIn(const AxisList &axes, int64_t position,
                         int64_t index) {
  int64_t peer = position;
  for (size_t i = axes.size(); i-- > 0;) {
    peer += (index % axes[i].size - axes[i].indexOf(position)) * axes[i].stride;
    index /= axes[i].size;
  }
  return peer;
}

bool shardfit::contains(const AxisList &axes, Axis axis) {
  return std::ranges::find(axes, axis) != axes.end();
}

bool shardfit::isPrefix(const AxisList &prefix, const AxisList &axes) {
  return prefix.size() <= axes.size() &&
         std::equal(prefix.begin(), prefix.end(), axes.begin());
}

bool Layout::uses(Axis axis) const {
  return contains(unreduced, axis) ||
         std::ranges::any_of(
             dims, [&](const AxisList &dim) { return contains(dim, axis); });
}

AxisList Layout::splitAxes() const {
  AxisList axes;
  for (const AxisList &dim : dims)
    axes.insert(axes.end(), dim.begin(), dim.end());
  return axes;
}

void Layout::addUnreduced(const AxisList &axes, Reduction kind) {
  if (axes.empty())
    return;
  unreduced.insert(unreduced.end(), axes.begin(), axes.end());
  std::ranges::sort(unreduced, std::greater());
  reduction = kind;
}

AxisList shardfit::axesOfEither(const Layout &left, const Layout &right) {
  AxisList axes;
  for (const Layout *layout : {&left, &right}) {
    axes.insert(axes.end(), layout->unreduced.begin(), layout->unreduced.end());
    for (const AxisList &dim : layout->dims)
      axes.insert(axes.end(), dim.begin(), dim.end());
  }
  std::ranges::sort(axes, std::greater());
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes;
}

int64_t shardfit::blockSize(int64_t extent, const AxisList &axes) {
  int64_t blocks = sizeOf(axes);
  return extent / blocks + (extent % blocks != 0 ? 1 : 0);
}

Shape shardfit::localShape(const Shape &shape, const Layout &layout) {
  Shape local(shape.size());
  for (size_t i = 0; i < shape.size(); ++i)
    local[i] = blockSize(shape[i], layout.dims[i]);
  return local;
}

int64_t shardfit::elementCount(const Shape &shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}
