//===- ExchangeVolume.cpp - What the worst device moves -------------------===//
//
// A device's boxes are the product of its pieces along each dimension, so its
// totals are products of per-dimension totals. Those are tabulated once, and
// each device then costs a few multiplications, however many peers it has.
//
//===----------------------------------------------------------------------===//

#include "ExchangeGeometry.h"

#include <functional>

using namespace shardfit;
using namespace shardfit::detail;

namespace {
/// Boxes, or their pieces along one dimension. The local one is included.
struct Total {
  int64_t elements = 0, boxes = 0;

  void add(int64_t pieceLength) {
    elements += pieceLength;
    ++boxes;
  }
  void multiply(Total other) {
    elements *= other.elements;
    boxes *= other.boxes;
  }
};

struct DimTotals {
  DimTotals(const ExchangeDim &dim, const AxisList &splitting);

  const ExchangeDim *dim;
  DimGeometry geometry;
  /// The axes of `to` on which a sender agrees with its receivers.
  AxisList agreed;
  int64_t agreedSize = 1;
  /// By window.
  std::vector<Total> wanted;
  /// By block, then by index along `agreed`.
  std::vector<Total> offered;
  int64_t shortestPiece = INT64_MAX, longestPiece = 0;
};

/// Counts through the devices along some axes, and keeps their indices along
/// other lists of those axes up to date without dividing.
class Odometer {
public:
  Odometer(const AxisList &axes, const std::vector<const AxisList *> &lists);

  int64_t index(size_t list) const { return indices[list]; }
  /// False after the last device.
  bool advance();

private:
  AxisList axes;
  std::vector<int64_t> digits, indices;
  /// By axis, then by list.
  std::vector<int64_t> weights;
};
} // namespace

/// What one step along `axis` adds to an index along `axes`.
static int64_t weightIn(const AxisList &axes, Axis axis) {
  int64_t weight = 0;
  for (Axis other : axes)
    weight = other == axis ? 1 : weight * other.size;
  return weight;
}

Odometer::Odometer(const AxisList &axes,
                   const std::vector<const AxisList *> &lists)
    : axes(axes), digits(axes.size()), indices(lists.size()) {
  weights.reserve(axes.size() * lists.size());
  for (Axis axis : axes)
    for (const AxisList *list : lists)
      weights.push_back(weightIn(*list, axis));
}

bool Odometer::advance() {
  size_t listCount = indices.size();
  for (size_t axis = axes.size(); axis-- > 0;) {
    bool wraps = digits[axis] + 1 == axes[axis].size;
    int64_t change = wraps ? -digits[axis] : 1;
    digits[axis] += change;
    for (size_t list = 0; list < listCount; ++list)
      indices[list] += change * weights[axis * listCount + list];
    if (!wraps)
      return true;
  }
  return false;
}

DimTotals::DimTotals(const ExchangeDim &dim, const AxisList &splitting)
    : dim(&dim), geometry(dim), agreed(dim.to), wanted(geometry.windowCount) {
  std::erase_if(agreed, [&](Axis axis) { return contains(splitting, axis); });
  agreedSize = sizeOf(agreed);
  offered.resize(sizeOf(dim.from) * agreedSize);

  Odometer receiver(dim.to, {&agreed});
  for (int64_t window = 0; window < geometry.windowCount; ++window) {
    Interval blocks = geometry.blocksMeeting(window);
    for (int64_t block = blocks.begin; block < blocks.end; ++block) {
      int64_t piece = (geometry.window(window) & geometry.block(block)).size();
      wanted[window].add(piece);
      offered[block * agreedSize + receiver.index(0)].add(piece);
      shortestPiece = std::min(shortestPiece, piece);
      longestPiece = std::max(longestPiece, piece);
    }
    receiver.advance();
  }
}

/// Whether some window wants a block that differs from it along `axis`.
static bool movesAlong(const DimTotals &totals, Axis axis) {
  const ExchangeDim &dim = *totals.dim;
  if (!contains(dim.to, axis))
    return axis.size > 1;
  Axis inBlock{weightIn(dim.from, axis), axis.size};
  Axis inWindow{weightIn(dim.to, axis), axis.size};
  for (int64_t window = 0; window < totals.geometry.windowCount; ++window) {
    Interval blocks = totals.geometry.blocksMeeting(window);
    for (int64_t block = blocks.begin; block < blocks.end; ++block)
      if (inBlock.indexOf(block) != inWindow.indexOf(window))
        return true;
  }
  return false;
}

static AxisList movingAxes(const std::vector<DimTotals> &dims) {
  AxisList axes;
  for (const DimTotals &totals : dims)
    for (Axis axis : totals.dim->from)
      if (movesAlong(totals, axis))
        axes.push_back(axis);
  std::ranges::sort(axes, std::greater());
  return axes;
}

/// False only if every box is contiguous in an array of this shape.
static bool mayBeStrided(const std::vector<DimTotals> &dims,
                         const Shape &array) {
  bool pastOutermostRun = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (pastOutermostRun && dims[i].shortestPiece < array[i])
      return true;
    pastOutermostRun |= dims[i].longestPiece > 1;
  }
  return false;
}

/// Along a dimension that stays as it is, the first device has a full block, so
/// it is the worst and the others need no visit.
static bool staysPut(const ExchangeDim &dim) {
  return dim.from == dim.to && dim.offset == 0 && dim.step == dim.length &&
         dim.length == blockSize(dim.extent, dim.from);
}

/// Fills in all but `staged` and `axes`.
static ExchangeVolume worstOverDevices(const std::vector<DimTotals> &dims,
                                       int64_t fanOut) {
  AxisList varying;
  std::vector<const DimTotals *> changing;
  std::vector<const AxisList *> lists;
  int64_t unchangedElements = 1;
  for (const DimTotals &totals : dims) {
    const ExchangeDim &dim = *totals.dim;
    if (staysPut(dim)) {
      unchangedElements *= dim.length;
      continue;
    }
    changing.push_back(&totals);
    lists.insert(lists.end(), {&dim.from, &dim.to, &totals.agreed});
    varying.insert(varying.end(), dim.from.begin(), dim.from.end());
    varying.insert(varying.end(), totals.agreed.begin(), totals.agreed.end());
  }
  if (unchangedElements == 0)
    return {};

  ExchangeVolume worst;
  Odometer device(varying, lists);
  do {
    Total wanted{unchangedElements, 1};
    Total offered{unchangedElements * fanOut, fanOut};
    int64_t kept = unchangedElements;
    size_t list = 0;
    for (const DimTotals *totals : changing) {
      int64_t block = device.index(list++);
      int64_t window = device.index(list++);
      int64_t agreed = device.index(list++);
      wanted.multiply(totals->wanted[window]);
      offered.multiply(totals->offered[block * totals->agreedSize + agreed]);
      const DimGeometry &geometry = totals->geometry;
      kept *= (geometry.window(window) & geometry.block(block)).size();
    }
    int64_t peers = std::max(wanted.boxes, offered.boxes) - (kept > 0 ? 1 : 0);
    worst.received = std::max(worst.received, wanted.elements - kept);
    worst.sent = std::max(worst.sent, offered.elements - kept);
    worst.kept = std::max(worst.kept, kept);
    worst.peers = std::max(worst.peers, peers);
  } while (device.advance());
  return worst;
}

ExchangeVolume shardfit::measureExchange(const Exchange &exchange) {
  Exchange digits = withCommonDigits(exchange);
  AxisList splitting = sourceAxes(digits);
  std::vector<DimTotals> dims;
  dims.reserve(digits.dims.size());
  for (const ExchangeDim &dim : digits.dims)
    dims.emplace_back(dim, splitting);

  int64_t fanOut = sizeOf(fanOutAxes(digits));
  ExchangeVolume volume = worstOverDevices(dims, fanOut);
  if (volume.received == 0)
    return volume;
  volume.axes = movingAxes(dims);
  if (mayBeStrided(dims, digits.sourceShape()))
    volume.staged +=
        std::min(volume.sent, (volume.sent + volume.kept) / fanOut);
  if (mayBeStrided(dims, digits.targetShape()))
    volume.staged += volume.received;
  return volume;
}
