//===- Exchange.cpp - Each device receives the boxes it lacks -------------===//

#include "shardfit/Sharding/Exchange.h"

#include "ExchangeGeometry.h"

using namespace shardfit;
using namespace shardfit::detail;

Exchange Exchange::between(const Shape &shape, const Layout &from,
                           const Layout &to) {
  Exchange exchange;
  exchange.dims.reserve(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    int64_t block = blockSize(shape[i], to.dims[i]);
    exchange.dims.push_back(
        {shape[i], from.dims[i], to.dims[i], 0, block, block});
  }
  return exchange;
}

Shape Exchange::sourceShape() const {
  Shape shape;
  for (const ExchangeDim &dim : dims)
    shape.push_back(blockSize(dim.extent, dim.from));
  return shape;
}

Shape Exchange::targetShape() const {
  Shape shape;
  for (const ExchangeDim &dim : dims)
    shape.push_back(dim.length);
  return shape;
}

bool shardfit::isContiguous(const Shape &box, const Shape &array) {
  if (elementCount(box) == 0)
    return true;
  bool pastOutermostRun = false;
  for (size_t i = 0; i < box.size(); ++i) {
    if (pastOutermostRun && box[i] != array[i])
      return false;
    pastOutermostRun |= box[i] > 1;
  }
  return true;
}

/// The box that `sender` has for `receiver`, with no peer filled in.
static BoxTransfer boxBetween(const Exchange &exchange, int64_t sender,
                              int64_t receiver) {
  BoxTransfer box;
  for (const ExchangeDim &dim : exchange.dims) {
    DimGeometry geometry(dim);
    int64_t windowIndex = indexIn(dim.to, receiver);
    Interval held = geometry.block(indexIn(dim.from, sender));
    Interval shared = held & geometry.window(windowIndex);
    box.sourceCorner.push_back(shared.begin - held.begin);
    box.targetCorner.push_back(shared.begin -
                               geometry.windowStart(windowIndex));
    box.shape.push_back(shared.size());
  }
  return box;
}

/// Every device reached by giving one of `positions` one of `indices` along
/// `axes`.
static std::vector<int64_t> spread(const std::vector<int64_t> &positions,
                                   const AxisList &axes,
                                   const std::vector<int64_t> &indices) {
  std::vector<int64_t> peers;
  peers.reserve(positions.size() * indices.size());
  for (int64_t position : positions)
    for (int64_t index : indices)
      peers.push_back(peerIn(axes, position, index));
  return peers;
}

static std::vector<int64_t> listOf(Interval interval) {
  std::vector<int64_t> values;
  for (int64_t value = interval.begin; value < interval.end; ++value)
    values.push_back(value);
  return values;
}

static std::vector<int64_t> sendersTo(const Exchange &exchange,
                                      int64_t receiver) {
  std::vector<int64_t> senders{receiver};
  for (const ExchangeDim &dim : exchange.dims) {
    Interval blocks = DimGeometry(dim).blocksMeeting(indexIn(dim.to, receiver));
    senders = spread(senders, dim.from, listOf(blocks));
  }
  return senders;
}

/// The indices along `axes` that lie in `range` and that agree with `position`
/// on every axis outside `free`. It goes digit by digit, so that it never lists
/// the many indices that disagree.
static std::vector<int64_t> agreeingIndices(const AxisList &axes,
                                            Interval range,
                                            const AxisList &free,
                                            int64_t position) {
  if (range.size() == 0)
    return {};
  std::vector<int64_t> prefixes{0};
  int64_t weight = sizeOf(axes);
  for (Axis axis : axes) {
    weight /= axis.size;
    Interval inRange{range.begin / weight, (range.end - 1) / weight + 1};
    int64_t own = axis.indexOf(position);
    Interval digits =
        contains(free, axis) ? Interval{0, axis.size} : Interval{own, own + 1};
    std::vector<int64_t> longer;
    for (int64_t prefix : prefixes) {
      int64_t base = prefix * axis.size;
      Interval next =
          inRange & Interval{base + digits.begin, base + digits.end};
      for (int64_t index = next.begin; index < next.end; ++index)
        longer.push_back(index);
    }
    prefixes = std::move(longer);
  }
  return prefixes;
}

static std::vector<int64_t> receiversFrom(const Exchange &exchange,
                                          int64_t sender) {
  AxisList splitting = sourceAxes(exchange);
  std::vector<int64_t> receivers{sender};
  for (const ExchangeDim &dim : exchange.dims) {
    Interval windows =
        DimGeometry(dim).windowsMeeting(indexIn(dim.from, sender));
    receivers = spread(receivers, dim.to,
                       agreeingIndices(dim.to, windows, splitting, sender));
  }
  if (receivers.empty())
    return {};
  AxisList fanOut = fanOutAxes(exchange);
  return spread(receivers, fanOut, listOf({0, sizeOf(fanOut)}));
}

ExchangePart shardfit::expandExchange(const Exchange &exchange,
                                      int64_t position) {
  Exchange digits = withCommonDigits(exchange);
  ExchangePart part;
  for (int64_t sender : sendersTo(digits, position)) {
    BoxTransfer box = boxBetween(digits, sender, position);
    box.peer = sender;
    if (sender == position)
      part.local = std::move(box);
    else
      part.receives.push_back(std::move(box));
  }
  for (int64_t receiver : receiversFrom(digits, position)) {
    if (receiver == position)
      continue;
    part.sends.push_back(boxBetween(digits, position, receiver));
    part.sends.back().peer = receiver;
  }
  std::ranges::sort(part.sends, {}, &BoxTransfer::peer);
  std::ranges::sort(part.receives, {}, &BoxTransfer::peer);
  return part;
}
