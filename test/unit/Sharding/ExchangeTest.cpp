//===- ExchangeTest.cpp - Parts agree, and data arrives -------------------===//

#include "shardfit/Sharding/Exchange.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <map>

using namespace shardfit;
using namespace shardfit::test;

namespace {
class RandomExchange {
public:
  explicit RandomExchange(uint64_t seed) {
    Random random(seed);
    AxisList mesh = meshOf(random.oneOf<Shape>(
        {{1}, {5}, {2, 3}, {2, 2, 2}, {3, 2, 2}, {2, 2, 2, 2}}));
    devices = sizeOf(mesh);
    Shape shape(random.between(0, 3));
    for (int64_t &extent : shape)
      extent = random.between(0, 20) == 0 ? 0 : random.between(1, 8);
    Layout from = random.layout(shape.size(), mesh, false);
    exchange = Exchange::between(shape, from,
                                 random.layout(shape.size(), mesh, false));
    for (ExchangeDim &dim : exchange.dims) {
      if (random.between(0, 2) != 0)
        continue;
      dim.offset = random.between(-3, dim.extent);
      dim.step = random.between(-3, 3);
      dim.length = random.between(0, 5);
    }
    for (int64_t position = 0; position < devices; ++position)
      parts.push_back(expandExchange(exchange, position));
  }

  int64_t devices;
  Exchange exchange;
  std::vector<ExchangePart> parts;
};
} // namespace

static constexpr int seeds = 1500;

static auto contentsOf(const BoxTransfer &box) {
  return std::tuple(box.sourceCorner, box.targetCorner, box.shape);
}

static int64_t elementsIn(const std::vector<BoxTransfer> &boxes) {
  int64_t elements = 0;
  for (const BoxTransfer &box : boxes)
    elements += elementCount(box.shape);
  return elements;
}

static std::vector<BoxTransfer> distinct(std::vector<BoxTransfer> sends) {
  std::map<std::pair<Shape, Shape>, int> seen;
  std::erase_if(sends, [&](const BoxTransfer &box) {
    return seen[{box.sourceCorner, box.shape}]++ > 0;
  });
  return sends;
}

static int64_t stridedElementsIn(std::vector<BoxTransfer> boxes,
                                 const Shape &array) {
  std::erase_if(boxes, [&](const BoxTransfer &box) {
    return isContiguous(box.shape, array);
  });
  return elementsIn(boxes);
}

TEST(Exchange, SendersAndReceiversAgree) {
  for (int seed = 0; seed < seeds; ++seed) {
    RandomExchange sample(seed);
    std::map<std::pair<int64_t, int64_t>, std::tuple<Shape, Shape, Shape>> sent,
        received;
    for (int64_t position = 0; position < sample.devices; ++position) {
      const ExchangePart &part = sample.parts[position];
      for (const auto *boxes : {&part.sends, &part.receives})
        ASSERT_EQ(std::ranges::adjacent_find(*boxes, std::greater_equal(),
                                             &BoxTransfer::peer),
                  boxes->end());
      for (const BoxTransfer &box : part.sends)
        sent[{position, box.peer}] = contentsOf(box);
      for (const BoxTransfer &box : part.receives)
        received[{box.peer, position}] = contentsOf(box);
    }
    ASSERT_EQ(sent, received) << "seed " << seed;
  }
}

TEST(Exchange, WritesEachWantedElementOnce) {
  for (int seed = 0; seed < seeds; ++seed) {
    RandomExchange sample(seed);
    const std::vector<ExchangeDim> &dims = sample.exchange.dims;
    Shape source = sample.exchange.sourceShape();
    for (int64_t position = 0; position < sample.devices; ++position) {
      // From an index in the target to one in the whole tensor.
      std::multimap<Shape, Shape> written, wanted;
      std::vector<BoxTransfer> boxes = sample.parts[position].receives;
      if (const auto &local = sample.parts[position].local)
        boxes.push_back(*local);
      for (const BoxTransfer &box : boxes) {
        ASSERT_GT(elementCount(box.shape), 0);
        Shape origin = box.sourceCorner;
        for (size_t i = 0; i < dims.size(); ++i) {
          ASSERT_GE(origin[i], 0);
          ASSERT_LE(origin[i] + box.shape[i], source[i]);
          origin[i] += indexIn(dims[i].from, box.peer) * source[i];
        }
        for (const Shape &index : indicesOf(box.shape))
          written.emplace(box.targetCorner + index, origin + index);
      }
      for (const Shape &index : indicesOf(sample.exchange.targetShape())) {
        Shape whole = index;
        bool isInside = true;
        for (size_t i = 0; i < dims.size(); ++i) {
          whole[i] +=
              dims[i].offset + indexIn(dims[i].to, position) * dims[i].step;
          isInside &= whole[i] >= 0 && whole[i] < dims[i].extent;
        }
        if (isInside)
          wanted.emplace(index, whole);
      }
      ASSERT_EQ(written, wanted) << "seed " << seed;
    }
  }
}

TEST(Exchange, VolumeIsThatOfTheWorstDevice) {
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomExchange sample(seed);
    ExchangeVolume volume = measureExchange(sample.exchange), worst;
    for (int64_t position = 0; position < sample.devices; ++position) {
      const ExchangePart &part = sample.parts[position];
      worst.received = std::max(worst.received, elementsIn(part.receives));
      worst.sent = std::max(worst.sent, elementsIn(part.sends));
      worst.peers = std::max<int64_t>(
          {worst.peers, std::ssize(part.sends), std::ssize(part.receives)});
      if (part.local)
        worst.kept = std::max(worst.kept, elementCount(part.local->shape));
      ASSERT_GE(
          volume.staged,
          stridedElementsIn(distinct(part.sends),
                            sample.exchange.sourceShape()) +
              stridedElementsIn(part.receives, sample.exchange.targetShape()));
      for (const BoxTransfer &box : part.receives)
        ASSERT_EQ(peerIn(volume.axes, position, 0),
                  peerIn(volume.axes, box.peer, 0));
    }
    ASSERT_EQ(volume.received, worst.received);
    ASSERT_EQ(volume.sent, worst.sent);
    ASSERT_EQ(volume.peers, worst.peers);
    ASSERT_EQ(volume.kept, worst.kept);
    ASSERT_EQ(volume.axes.empty(), worst.received == 0);
  }
}

TEST(Exchange, HaloOnManyDevicesMovesOnlyTheHalo) {
  AxisList line = meshOf(Shape(13, 2));
  Exchange halo{{{8192 * 16, line, line, -2, 16, 20}, {5, {}, {}, 0, 5, 5}}};
  ExchangeVolume volume = measureExchange(halo);
  EXPECT_EQ(volume.received, 4 * 5);
  EXPECT_EQ(volume.peers, 2);
  EXPECT_EQ(volume.staged, 0);
  ExchangePart part = expandExchange(halo, 4096);
  ASSERT_EQ(part.sends.size(), 2U);
  EXPECT_EQ(part.sends[0].peer, 4095);
  EXPECT_EQ(part.sends[1].peer, 4097);
}

TEST(Exchange, AxesThatStayCarryNoData) {
  AxisList mesh = meshOf({2, 2, 2});
  Exchange gather = Exchange::between({8, 8}, {{{mesh[0], mesh[1]}, {mesh[2]}}},
                                      {{{mesh[0]}, {mesh[2]}}});
  EXPECT_EQ(measureExchange(gather).axes, AxisList{mesh[1]});
}

TEST(Exchange, AnAxisMayBeAPartOfAnother) {
  Axis whole{1, 8};
  AxisList digits = meshOf({2, 2, 2});
  Layout to{{{}, {digits[1]}}};
  Exchange merged = Exchange::between({9, 4}, {{{whole}, {}}}, to);
  Exchange split = Exchange::between({9, 4}, {{digits, {}}}, to);
  EXPECT_EQ(measureExchange(merged).sent, measureExchange(split).sent);
  for (int64_t position = 0; position < 8; ++position)
    EXPECT_TRUE(std::ranges::equal(
        expandExchange(merged, position).sends,
        expandExchange(split, position).sends,
        [](const BoxTransfer &left, const BoxTransfer &right) {
          return left.peer == right.peer &&
                 contentsOf(left) == contentsOf(right);
        }));
}

TEST(Exchange, ContiguousBoxes) {
  EXPECT_TRUE(isContiguous({}, {}));
  EXPECT_TRUE(isContiguous({2, 4, 5}, {3, 4, 5}));
  EXPECT_TRUE(isContiguous({1, 2, 5}, {3, 4, 5}));
  EXPECT_TRUE(isContiguous({1, 1, 2}, {3, 4, 5}));
  EXPECT_FALSE(isContiguous({2, 1, 5}, {3, 4, 5}));
  EXPECT_FALSE(isContiguous({1, 2, 4}, {3, 4, 5}));
}
