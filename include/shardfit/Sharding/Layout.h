//===- Layout.h - Where the elements of a tensor are ------------*- C++ -*-===//
//
// Devices have positions 0 to n-1, in the row-major order of their mesh. An
// axis is one digit of that position, so mesh axes, sub-axes and the axes of
// two meshes over the same devices are all the same kind of thing. On the mesh
// x=2, y=4, x is {stride 4, size 2} and y is {stride 1, size 4}.
//
// A dimension of n elements split over axes whose sizes multiply to p has p
// blocks of ceil(n/p). The last blocks are padded, or wholly padding, and
// padding holds anything.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_SHARDING_LAYOUT_H
#define SHARDFIT_SHARDING_LAYOUT_H

#include "shardfit/Support/ElementType.h"

#include <compare>
#include <cstdint>
#include <vector>

namespace shardfit {

using Shape = std::vector<int64_t>;

struct Axis {
  int64_t stride = 1;
  int64_t size = 1;

  int64_t indexOf(int64_t position) const { return position / stride % size; }
  auto operator<=>(const Axis &) const = default;
};

/// Distinct axes, major to minor. As a group, it means the devices that differ
/// along these axes only, ranked by `indexIn`.
using AxisList = std::vector<Axis>;

/// The product of the sizes.
int64_t sizeOf(const AxisList &axes);
/// The device's block along `axes`, or its rank in that group.
int64_t indexIn(const AxisList &axes, int64_t position);
/// The member of `position`'s group whose rank is `index`.
int64_t peerIn(const AxisList &axes, int64_t position, int64_t index);
bool contains(const AxisList &axes, Axis axis);
bool isPrefix(const AxisList &prefix, const AxisList &axes);

/// An axis appears at most once. The tensor is replicated along the rest.
struct Layout {
  std::vector<AxisList> dims;
  /// The tensor is the `reduction` of what the devices along these axes hold.
  /// Sorted by falling stride. With none, `reduction` is `Sum`.
  AxisList unreduced;
  Reduction reduction = Reduction::Sum;

  static Layout replicated(size_t rank) {
    return {std::vector<AxisList>(rank)};
  }
  bool uses(Axis axis) const;
  /// The axes of all dimensions, in order.
  AxisList splitAxes() const;
  /// Adds unreduced axes, keeping them sorted.
  void addUnreduced(const AxisList &axes, Reduction kind);
  /// The same split, with nothing unreduced.
  Layout reduced() const { return {dims}; }
  auto operator<=>(const Layout &) const = default;
};

/// The axes that one layout or the other uses, by falling stride.
AxisList axesOfEither(const Layout &left, const Layout &right);

/// ceil(extent / sizeOf(axes)).
int64_t blockSize(int64_t extent, const AxisList &axes);
/// The padded shape that each device holds.
Shape localShape(const Shape &shape, const Layout &layout);
int64_t elementCount(const Shape &shape);

} // namespace shardfit

#endif // SHARDFIT_SHARDING_LAYOUT_H
