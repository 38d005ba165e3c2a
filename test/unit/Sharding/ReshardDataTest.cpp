//===- ReshardDataTest.cpp - Planned steps deliver the tensor -------------===//
//
// Each step runs on arrays as its collective would: on whole padded shards, and
// with no knowledge of where the padding is.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Sharding/ReshardPlanner.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <set>

using namespace shardfit;
using namespace shardfit::test;

namespace {
struct Array {
  Shape shape;
  std::vector<int64_t> values;

  /// What padding holds. It spoils any sum or maximum that it joins.
  static constexpr int64_t junk = 1'000'000'007;

  explicit Array(const Shape &shape, int64_t fill = junk)
      : shape(shape), values(elementCount(shape), fill) {}

  bool has(const Shape &index) const {
    return std::ranges::equal(index, shape, std::less());
  }

  /// Copies a box, skipping what lies outside either array.
  void paste(const Array &source, const Shape &sourceCorner,
             const Shape &corner, const Shape &box) {
    for (const Shape &index : indicesOf(box))
      if (has(corner + index) && source.has(sourceCorner + index))
        values[flatten(corner + index, shape)] =
            source.values[flatten(sourceCorner + index, source.shape)];
  }

  void combine(const Array &other, Reduction kind) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = kind == Reduction::Sum ? values[i] + other.values[i]
                                         : std::max(values[i], other.values[i]);
  }
};

/// The shard of each device. Values are not negative, so zero is the identity.
struct Shards {
  Shape shape;
  Layout layout;
  std::vector<Array> arrays;

  Array reducedOver(const AxisList &group, int64_t position) const {
    Array total(localShape(shape, layout), 0);
    for (int64_t rank = 0; rank < sizeOf(group); ++rank)
      total.combine(arrays[peerIn(group, position, rank)], layout.reduction);
    return total;
  }

  Shape cornerOf(int64_t position) const {
    Shape corner = localShape(shape, layout);
    for (size_t i = 0; i < shape.size(); ++i)
      corner[i] *= indexIn(layout.dims[i], position);
    return corner;
  }
};
} // namespace

static AxisList without(AxisList axes, const AxisList &others) {
  std::erase_if(axes, [&](Axis axis) { return contains(others, axis); });
  return axes;
}

/// Where a device's block of `fine` starts within its block of `coarse`.
static Shape cornerWithin(const Shape &shape, const Layout &coarse,
                          const Layout &fine, int64_t position) {
  Shape corner = localShape(shape, fine);
  for (size_t i = 0; i < shape.size(); ++i)
    corner[i] *= indexIn(without(fine.dims[i], coarse.dims[i]), position);
  return corner;
}

static Array runStep(const Shards &source, const ReshardStep &step,
                     int64_t position) {
  const Shape &shape = source.shape;
  const Layout &from = source.layout, &to = step.result;
  Array result(localShape(shape, to));
  switch (step.kind) {
  case ReshardKind::Unreduce:
    return indexIn(without(to.unreduced, from.unreduced), position) == 0
               ? source.arrays[position]
               : Array(result.shape, 0);
  case ReshardKind::Slice:
  case ReshardKind::ReduceScatter:
  case ReshardKind::AllReduce:
    result.paste(
        source.reducedOver(without(from.unreduced, to.unreduced), position),
        cornerWithin(shape, from, to, position), Shape(shape.size()),
        result.shape);
    break;
  case ReshardKind::AllGather:
  case ReshardKind::AllToAll: {
    AxisList group;
    Shape piece = localShape(shape, from);
    for (size_t i = 0; i < shape.size(); ++i) {
      if (from.dims[i].size() > to.dims[i].size())
        group = without(from.dims[i], to.dims[i]);
      piece[i] = std::min(piece[i], result.shape[i]);
    }
    for (int64_t rank = 0; rank < sizeOf(group); ++rank) {
      int64_t peer = peerIn(group, position, rank);
      result.paste(source.arrays[peer], cornerWithin(shape, from, to, position),
                   cornerWithin(shape, to, from, peer), piece);
    }
    break;
  }
  case ReshardKind::Permute: {
    int64_t peer = position;
    for (size_t i = 0; i < shape.size(); ++i)
      peer = peerIn(from.dims[i], peer, indexIn(to.dims[i], position));
    return source.arrays[peer];
  }
  case ReshardKind::Exchange: {
    ExchangePart part =
        expandExchange(Exchange::between(shape, from, to), position);
    if (part.local)
      part.receives.push_back(*part.local);
    for (const BoxTransfer &box : part.receives)
      result.paste(source.arrays[box.peer], box.sourceCorner, box.targetCorner,
                   box.shape);
    break;
  }
  }
  return result;
}

/// Deals out random terms, and returns the tensor that they combine to.
static Array scatter(Shards &shards, int64_t devices, Random &random) {
  const Layout &layout = shards.layout;
  Array whole(shards.shape, 0);
  std::vector<Array> terms(sizeOf(layout.unreduced), whole);
  for (Array &term : terms) {
    for (int64_t &value : term.values)
      value = random.between(1, 9999);
    whole.combine(term, layout.reduction);
  }
  for (int64_t position = 0; position < devices; ++position) {
    Array &shard = shards.arrays.emplace_back(localShape(shards.shape, layout));
    shard.paste(terms[indexIn(layout.unreduced, position)],
                shards.cornerOf(position), Shape(shards.shape.size()),
                shard.shape);
  }
  return whole;
}

static void checkRandomReshard(uint64_t seed, std::set<ReshardKind> &seen) {
  Random random(seed);
  AxisList mesh = meshOf(random.oneOf<Shape>(
      {{3}, {2, 3}, {1, 4}, {2, 2, 2}, {2, 3, 2}, {2, 2, 2, 2, 2}}));
  Shape shape(random.between(0, 3));
  for (int64_t &extent : shape)
    extent = random.oneOf({0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 12});
  Layout from = random.layout(shape.size(), mesh, seed % 2 == 0);
  Layout to = random.layout(shape.size(), mesh, seed % 4 < 2);
  SCOPED_TRACE(testing::PrintToString(shape) + describe(from) + " to " +
               describe(to));

  ReshardPlanner planner(random.oneOf({h100(), withoutLatency(h100())}));
  const ReshardPlan &plan =
      planner.plan(shape, random.oneOf({4, 1 << 24}), from, to);
  int64_t largest = std::max(elementCount(localShape(shape, from)),
                             elementCount(localShape(shape, to)));
  Shards shards{shape, from};
  Array whole = scatter(shards, sizeOf(mesh), random);
  for (const ReshardStep &step : plan.steps) {
    ASSERT_TRUE(isReshardStep(step.kind, shape, shards.layout, step.result));
    ASSERT_LE(elementCount(localShape(shape, step.result)), largest);
    Shards next{shape, step.result};
    for (int64_t position = 0; position < sizeOf(mesh); ++position)
      next.arrays.push_back(runStep(shards, step, position));
    shards = std::move(next);
    seen.insert(step.kind);
  }

  ASSERT_EQ(shards.layout, to);
  for (int64_t position = 0; position < sizeOf(mesh); ++position) {
    Array got = shards.reducedOver(to.unreduced, position), wanted = got;
    wanted.paste(whole, shards.cornerOf(position), Shape(shape.size()),
                 got.shape);
    ASSERT_EQ(got.values, wanted.values) << "on device " << position;
  }
}

TEST(ReshardPlanner, DataArrives) {
  std::set<ReshardKind> seen;
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed)
    checkRandomReshard(seed, seen);
  EXPECT_EQ(seen.size(), 8U) << "some kind of step went untested";
}
