//===- ReshardBounds.cpp - Quick floors under a reshard's price -----------===//
//
// The worst device needs at least what any one device does. Two are probed: the
// first, whose shards are full, and one whose two shards lie far apart.
//
//===----------------------------------------------------------------------===//

#include "ReshardBounds.h"

#include "ExchangeGeometry.h"

using namespace shardfit;
using namespace shardfit::detail;

namespace {
struct Probe {
  /// The elements of the device's target shard, and those that it has already.
  int64_t wanted = 1, kept = 1;
  /// The source blocks that its target shard meets.
  int64_t sources = 1;
};
} // namespace

static Probe probe(const Shape &shape, const Layout &from, const Layout &to,
                   int64_t position) {
  Probe device;
  for (size_t i = 0; i < shape.size(); ++i) {
    auto blockOf = [&](const AxisList &axes, int64_t length) {
      int64_t start = position == 0 ? 0 : indexIn(axes, position) * length;
      return Interval{start, std::min(start + length, shape[i])};
    };
    int64_t heldLength = blockSize(shape[i], from.dims[i]);
    Interval wanted = blockOf(to.dims[i], blockSize(shape[i], to.dims[i]));
    if (wanted.size() == 0)
      return {0, 0, 0};
    device.wanted *= wanted.size();
    device.kept *= (wanted & blockOf(from.dims[i], heldLength)).size();
    device.sources *= (wanted.size() + heldLength - 1) / heldLength;
  }
  return device;
}

/// The last device along the first axis where a dimension's lists part ways.
/// With even blocks it holds nothing that it wants.
static int64_t farthestDevice(const Layout &from, const Layout &to) {
  for (size_t i = 0; i < from.dims.size(); ++i) {
    auto [held, wanted] = std::ranges::mismatch(from.dims[i], to.dims[i]);
    if (held != from.dims[i].end() && wanted != to.dims[i].end())
      return (held->size - 1) * held->stride;
  }
  return 0;
}

static int64_t leastReceived(const Shape &shape, const Layout &from,
                             const Layout &to, const Probe &first) {
  int64_t position = farthestDevice(from, to);
  Probe far = position == 0 ? first : probe(shape, from, to, position);
  return std::max(first.wanted - first.kept, far.wanted - far.kept);
}

StepPrice detail::leastPathPrice(const StepPricer &pricer, const Layout &from,
                                 const Layout &to) {
  int64_t terms = 1;
  for (Axis axis : from.unreduced)
    if (from.reduction != to.reduction || !contains(to.unreduced, axis))
      terms *= axis.size;
  Probe first = probe(pricer.shape, from, to, 0);
  // Where terms remain to be combined, no element is final yet.
  int64_t elements =
      terms > 1 ? first.wanted : leastReceived(pricer.shape, from, to, first);
  if (elements == 0)
    return {};
  int64_t bytes = elements * pricer.elementBytes;
  int64_t sources = std::max<int64_t>(first.sources * terms, 2);
  return {bytes, leastTransferSeconds(pricer.hardware, sources, bytes)};
}

StepPrice detail::leastExchangePrice(const StepPricer &pricer,
                                     const Layout &from, const Layout &to) {
  const Shape &shape = pricer.shape;
  Probe first = probe(shape, from, to, 0);
  ExchangeVolume volume;
  volume.kept = first.kept;
  volume.received = leastReceived(shape, from, to, first);
  if (volume.received > 0) {
    volume.peers = std::max<int64_t>(first.sources - 1, 1);
    // An axis that leaves a dimension with no padding surely carries data.
    for (size_t i = 0; i < shape.size(); ++i)
      for (Axis axis : from.dims[i])
        if (!contains(to.dims[i], axis) && shape[i] % sizeOf(from.dims[i]) == 0)
          volume.axes.push_back(axis);
  }
  return {volume.received * pricer.elementBytes,
          exchangeSeconds(pricer.hardware, volume, pricer.elementBytes)};
}
