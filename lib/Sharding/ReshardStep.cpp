//===- ReshardStep.cpp - Recognising and pricing one step -----------------===//

#include "ReshardStep.h"

#include <algorithm>
#include <span>

using namespace shardfit;
using namespace shardfit::detail;

namespace {
/// How the dimensions of two layouts differ.
struct DimChanges {
  /// Dimensions that gained or lost axes at the minor end, and whose blocks
  /// nest, and the last of each.
  int grown = 0, shrunk = 0;
  size_t grownDim = 0, shrunkDim = 0;
  bool hasOther = false;
};
} // namespace

static bool refines(int64_t extent, const AxisList &coarse,
                    const AxisList &fine) {
  if (!isPrefix(coarse, fine))
    return false;
  return coarse.empty() || blockSize(extent, coarse) * sizeOf(coarse) ==
                               blockSize(extent, fine) * sizeOf(fine);
}

static DimChanges compareDims(const Shape &shape, const Layout &from,
                              const Layout &to) {
  DimChanges changes;
  for (size_t i = 0; i < shape.size() && !changes.hasOther; ++i) {
    if (from.dims[i] == to.dims[i])
      continue;
    if (refines(shape[i], from.dims[i], to.dims[i])) {
      ++changes.grown;
      changes.grownDim = i;
    } else if (refines(shape[i], to.dims[i], from.dims[i])) {
      ++changes.shrunk;
      changes.shrunkDim = i;
    } else {
      changes.hasOther = true;
    }
  }
  return changes;
}

/// The axes that `fine` has beyond `coarse` in one dimension.
static std::span<const Axis> extraAxes(const Layout &coarse, const Layout &fine,
                                       size_t dim) {
  return std::span(fine.dims[dim]).subspan(coarse.dims[dim].size());
}

/// Whether `more` has the unreduced axes of `fewer`, and others.
static bool hasMorePartials(const Layout &more, const Layout &fewer) {
  return more.unreduced.size() > fewer.unreduced.size() &&
         (fewer.unreduced.empty() || fewer.reduction == more.reduction) &&
         std::ranges::includes(more.unreduced, fewer.unreduced, std::greater());
}

static bool isPermutation(const Layout &from, const Layout &to) {
  for (size_t i = 0; i < from.dims.size(); ++i)
    if (sizeOf(from.dims[i]) != sizeOf(to.dims[i]))
      return false;
  return std::ranges::all_of(from.dims, [&](const AxisList &dim) {
    return std::ranges::all_of(dim, [&](Axis axis) { return to.uses(axis); });
  });
}

bool detail::haveSamePartials(const Layout &left, const Layout &right) {
  return left.unreduced == right.unreduced &&
         (left.unreduced.empty() || left.reduction == right.reduction);
}

static std::optional<ReshardKind>
stepOfDims(const DimChanges &changes, const Layout &from, const Layout &to) {
  if (!changes.hasOther) {
    if (changes.shrunk == 0)
      return changes.grown > 0 ? std::optional(ReshardKind::Slice)
                               : std::nullopt;
    if (changes.shrunk == 1 && changes.grown == 0)
      return ReshardKind::AllGather;
    if (changes.shrunk == 1 && changes.grown == 1 &&
        std::ranges::equal(extraAxes(to, from, changes.shrunkDim),
                           extraAxes(from, to, changes.grownDim)))
      return ReshardKind::AllToAll;
  }
  if (isPermutation(from, to))
    return ReshardKind::Permute;
  return std::nullopt;
}

static std::optional<ReshardKind> stepOfPartials(const DimChanges &changes,
                                                 const Layout &from,
                                                 const Layout &to) {
  if (changes.hasOther || changes.shrunk > 0 || changes.grown > 1)
    return std::nullopt;
  if (changes.grown == 0 && hasMorePartials(to, from))
    return ReshardKind::Unreduce;
  if (!hasMorePartials(from, to))
    return std::nullopt;
  if (changes.grown == 0)
    return ReshardKind::AllReduce;
  std::span<const Axis> joined = extraAxes(from, to, changes.grownDim);
  if (joined.size() + to.unreduced.size() == from.unreduced.size() &&
      std::ranges::all_of(
          joined, [&](Axis axis) { return contains(from.unreduced, axis); }))
    return ReshardKind::ReduceScatter;
  return std::nullopt;
}

std::optional<ReshardKind>
detail::directStep(const Shape &shape, const Layout &from, const Layout &to) {
  DimChanges changes = compareDims(shape, from, to);
  return haveSamePartials(from, to) ? stepOfDims(changes, from, to)
                                    : stepOfPartials(changes, from, to);
}

bool shardfit::isReshardStep(ReshardKind kind, const Shape &shape,
                             const Layout &from, const Layout &to) {
  if (from.dims.size() != shape.size() || to.dims.size() != shape.size())
    return false;
  if (kind == ReshardKind::Exchange)
    return from.dims != to.dims && haveSamePartials(from, to);
  return directStep(shape, from, to) == kind;
}

int64_t detail::shardElements(const Shape &shape, const Layout &layout) {
  int64_t count = 1;
  for (size_t i = 0; i < shape.size(); ++i)
    count *= blockSize(shape[i], layout.dims[i]);
  return count;
}

/// NCCL wants a group's pieces end to end. That is how `whole` holds them if no
/// dimension outside `dim` has a size and the pieces need no padding.
static bool holdsPiecesEndToEnd(const Shape &shape, const Layout &whole,
                                size_t dim, int64_t pieces) {
  for (size_t i = 0; i < dim; ++i)
    if (blockSize(shape[i], whole.dims[i]) > 1)
      return false;
  return blockSize(shape[dim], whole.dims[dim]) % pieces == 0;
}

/// The axes that a permute takes out of their place.
static AxisList displacedAxes(const Layout &from, const Layout &to) {
  AxisList axes;
  for (size_t i = 0; i < from.dims.size(); ++i)
    for (Axis axis : from.dims[i])
      if (indexIn(from.dims[i], axis.stride) !=
          indexIn(to.dims[i], axis.stride))
        axes.push_back(axis);
  return axes;
}

StepPrice StepPricer::price(ReshardKind kind, const Layout &from,
                            const Layout &to) const {
  int64_t fromBytes = shardElements(shape, from) * elementBytes;
  int64_t toBytes = shardElements(shape, to) * elementBytes;
  DimChanges changes = compareDims(shape, from, to);

  AxisList group;
  auto groupOf = [&](std::span<const Axis> axes) {
    group.assign(axes.begin(), axes.end());
    return sizeOf(group);
  };
  auto packing = [&](const Layout &whole, size_t dim, int64_t bytes) {
    return holdsPiecesEndToEnd(shape, whole, dim, sizeOf(group))
               ? 0
               : kernelSeconds(hardware, 2 * bytes);
  };
  auto collective = [&](Collective call, int64_t operand, double extra = 0) {
    return StepPrice{collectiveBytes(call, sizeOf(group), operand),
                     collectiveSeconds(hardware, call, group, operand) + extra};
  };

  switch (kind) {
  case ReshardKind::Slice:
  case ReshardKind::Unreduce:
    // These fuse into a neighbour, so they have no launch of their own.
    return {0, kernelSeconds(hardware, 2 * toBytes) -
                   hardware.kernelLatencySeconds};
  case ReshardKind::AllGather: {
    int64_t result =
        fromBytes * groupOf(extraAxes(to, from, changes.shrunkDim));
    return collective(Collective::AllGather, fromBytes,
                      packing(to, changes.shrunkDim, result));
  }
  case ReshardKind::ReduceScatter: {
    int64_t operand = toBytes * groupOf(extraAxes(from, to, changes.grownDim));
    return collective(Collective::ReduceScatter, operand,
                      packing(from, changes.grownDim, operand));
  }
  case ReshardKind::AllReduce:
    std::ranges::set_difference(from.unreduced, to.unreduced,
                                std::back_inserter(group), std::greater());
    return collective(Collective::AllReduce, fromBytes);
  case ReshardKind::AllToAll: {
    size_t split = changes.grownDim;
    int64_t operand = groupOf(extraAxes(from, to, split)) * elementBytes;
    for (size_t i = 0; i < shape.size(); ++i)
      operand *= blockSize(shape[i], (i == split ? to : from).dims[i]);
    return collective(Collective::AllToAll, operand,
                      packing(from, split, operand) +
                          packing(to, changes.shrunkDim, operand));
  }
  case ReshardKind::Permute:
    group = displacedAxes(from, to);
    return collective(Collective::Permute, fromBytes);
  case ReshardKind::Exchange:
    break;
  }
  ExchangeVolume volume = measureExchange(Exchange::between(shape, from, to));
  return {volume.received * elementBytes,
          exchangeSeconds(hardware, volume, elementBytes)};
}

ReshardStep shardfit::priceReshardStep(const Hardware &hardware,
                                       ReshardKind kind, const Shape &shape,
                                       int64_t elementBytes, const Layout &from,
                                       const Layout &to) {
  StepPrice price =
      StepPricer{hardware, shape, elementBytes}.price(kind, from, to);
  return {kind, to, price.bytes, price.seconds};
}
