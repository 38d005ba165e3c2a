//===- Exchange.h - Each device receives the boxes it lacks -----*- C++ -*-===//

#ifndef SHARDFIT_SHARDING_EXCHANGE_H
#define SHARDFIT_SHARDING_EXCHANGE_H

#include "shardfit/Sharding/Layout.h"

#include <optional>

namespace shardfit {

/// Along one dimension, the device whose index in `to` is i wants the `length`
/// elements that start at `offset + i * step`. Windows may overlap (halos) and
/// run backwards. What lies outside [0, extent) is not written.
struct ExchangeDim {
  int64_t extent = 0;
  AxisList from, to;
  int64_t offset = 0, step = 0, length = 0;

  auto operator<=>(const ExchangeDim &) const = default;
};

/// The source is a padded shard, split by `from`. The target has the `length`s
/// as its shape. Both are row-major. Axes may be parts of one another, but all
/// must be made of the digits of one numbering of the devices.
struct Exchange {
  std::vector<ExchangeDim> dims;

  /// The exchange that takes a tensor from one reduced layout to another.
  static Exchange between(const Shape &shape, const Layout &from,
                          const Layout &to);
  Shape sourceShape() const;
  Shape targetShape() const;
  auto operator<=>(const Exchange &) const = default;
};

/// A non-empty box, with its corner in the sender's source and in the
/// receiver's target.
struct BoxTransfer {
  int64_t peer = 0;
  Shape sourceCorner, targetCorner, shape;
};

/// One device's part. A box comes from the holder that agrees with the receiver
/// on every axis that does not split the source. Each peer has at most one box
/// a list, and lists are sorted by peer.
struct ExchangePart {
  std::vector<BoxTransfer> sends, receives;
  /// What the device has already.
  std::optional<BoxTransfer> local;
};

ExchangePart expandExchange(const Exchange &exchange, int64_t position);

/// Whether a box of this shape is one run of a row-major array.
bool isContiguous(const Shape &box, const Shape &array);

/// Figures of the worst device, in elements.
struct ExchangeVolume {
  int64_t received = 0;
  int64_t sent = 0;
  /// The length of the longer list of boxes.
  int64_t peers = 0;
  /// Boxes sent or received that are not contiguous are packed end to end in a
  /// staging buffer, a box for several peers once; this size is enough for any
  /// device.
  int64_t staged = 0;
  /// The axes along which data moves, by falling stride. Empty if none does.
  AxisList axes;
  /// The largest box that a device copies to itself.
  int64_t kept = 0;
};

ExchangeVolume measureExchange(const Exchange &exchange);

} // namespace shardfit

#endif // SHARDFIT_SHARDING_EXCHANGE_H
