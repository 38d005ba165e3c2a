//===- ReshardPlannerTest.cpp - The planner picks the cheapest way --------===//

#include "shardfit/Sharding/ReshardPlanner.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

using namespace shardfit;
using namespace shardfit::test;
using enum ReshardKind;
using Kinds = std::vector<ReshardKind>;

static constexpr Axis x{4, 2}, y{1, 4};
static const Shape matrix{4096, 4096};

static Kinds kindsOf(const Layout &from, const Layout &to,
                     const Shape &shape = matrix,
                     const Hardware &hardware = h100()) {
  ReshardPlanner planner(hardware);
  Kinds kinds;
  for (const ReshardStep &step : planner.plan(shape, 4, from, to).steps)
    kinds.push_back(step.kind);
  return kinds;
}

TEST(ReshardPlanner, PrefersOneCollectiveToAnExchange) {
  Layout whole{{{}, {}}}, rows{{{y}, {}}}, columns{{{}, {y}}};
  Layout partial{{{}, {}}, {y}};
  for (const Hardware &hardware : {h100(), withoutLatency(h100())}) {
    auto kinds = [&](const Layout &from, const Layout &to) {
      return kindsOf(from, to, matrix, hardware);
    };
    EXPECT_EQ(kinds(rows, rows), Kinds{});
    EXPECT_EQ(kinds(whole, {{{x}, {y}}}), Kinds{Slice});
    EXPECT_EQ(kinds(whole, partial), Kinds{Unreduce});
    EXPECT_EQ(kinds(rows, whole), Kinds{AllGather});
    EXPECT_EQ(kinds(columns, whole), Kinds{AllGather});
    EXPECT_EQ(kinds(partial, columns), Kinds{ReduceScatter});
    EXPECT_EQ(kinds(partial, whole), Kinds{AllReduce});
    EXPECT_EQ(kinds(rows, columns), Kinds{AllToAll});
    EXPECT_EQ(kinds({{{x, y}, {}}}, {{{y, x}, {}}}), Kinds{Permute});
  }
}

TEST(ReshardPlanner, SlicesBeforeItReduces) {
  EXPECT_EQ(kindsOf({{{}, {}}, {y}}, {{{x}, {}}}), (Kinds{Slice, AllReduce}));
}

TEST(ReshardPlanner, MovesWhileScattered) {
  Axis z{8, 2};
  EXPECT_EQ(
      kindsOf({{{}, {x}, {}}, {y}}, {{{}, {z}, {x}}}, {512, 512, 512}).back(),
      AllGather);
}

TEST(ReshardPlanner, KeepsPartialsOfTheSameKindOnly) {
  EXPECT_EQ(kindsOf({{{x}, {}}, {y}}, {{{}, {x}}, {y}}), Kinds{AllToAll});
  EXPECT_EQ(kindsOf({{{}, {}}, {y}}, {{{}, {}}, {y}, Reduction::Max}),
            (Kinds{AllReduce, Unreduce}));
}

TEST(ReshardPlanner, ExchangesWhereBlocksDoNotNest) {
  Layout coarse{{{x}}}, fine{{{x, y}}};
  EXPECT_TRUE(isReshardStep(AllGather, {15}, fine, coarse));
  EXPECT_FALSE(isReshardStep(AllGather, {10}, fine, coarse));
  EXPECT_FALSE(isReshardStep(Slice, {2}, coarse, fine));
  EXPECT_TRUE(isReshardStep(AllGather, {10}, fine, Layout::replicated(1)));
  EXPECT_EQ(kindsOf(fine, coarse, {10}), Kinds{ReshardKind::Exchange});
}

TEST(ReshardPlanner, DigitsOfAnAxisTravelTogether) {
  AxisList digits = meshOf(Shape(10, 2));
  AxisList data(digits.begin(), digits.begin() + 7);
  AxisList model(digits.begin() + 7, digits.end());
  ReshardPlanner planner(h100());
  Layout to{{data, model}};
  const ReshardPlan &plan = planner.plan(matrix, 4, {{{}, model}, data}, to);
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_EQ(plan.steps[0].kind, ReduceScatter);
  EXPECT_EQ(plan.steps[0].result, to);
  EXPECT_EQ(plan.bytes, 4096 * 512 * 4 / 128 * 127);
}

TEST(ReshardPlanner, PlansOutliveLaterQueries) {
  ReshardPlanner planner(h100());
  Layout from{{{y}}}, to{{{}}};
  const ReshardPlan &first = planner.plan({4}, 4, from, to);
  for (int64_t rows = 2; rows < 200; ++rows)
    EXPECT_EQ(planner.plan({4 * rows}, 4, from, to).bytes, rows * first.bytes);
  EXPECT_EQ(planner.plan({4}, 8, from, to).bytes, 2 * first.bytes);
  EXPECT_EQ(&planner.plan({4}, 4, from, to), &first);
}

TEST(ReshardPlanner, WithoutLatencyReceivesOnlyWhatIsMissing) {
  ReshardPlanner planner(withoutLatency(h100()));
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    AxisList mesh = meshOf(
        random.oneOf<Shape>({{2, 3}, {2, 2, 2}, {3, 5, 2, 2}, Shape(8, 2)}));
    Shape shape(random.between(1, 4));
    for (int64_t &extent : shape)
      extent = random.oneOf({1, 7, 100, 3840, 3840});
    Layout from = random.layout(shape.size(), mesh, false);
    Layout to = random.layout(shape.size(), mesh, false);
    int64_t bytes = planner.plan(shape, 1, from, to).bytes;
    ASSERT_EQ(bytes,
              measureExchange(Exchange::between(shape, from, to)).received);
    ASSERT_LE(bytes, elementCount(localShape(shape, to)));
  }
}

static std::set<Layout> allLayouts(size_t rank, AxisList axes) {
  std::set<Layout> layouts;
  std::ranges::sort(axes);
  do {
    for (const Shape &places : indicesOf(Shape(axes.size(), rank + 2))) {
      for (Reduction kind : {Reduction::Sum, Reduction::Max}) {
        Layout layout = Layout::replicated(rank);
        for (size_t i = 0; i < axes.size(); ++i) {
          auto place = static_cast<size_t>(places[i]);
          if (place < rank)
            layout.dims[place].push_back(axes[i]);
          else if (place > rank)
            layout.addUnreduced({axes[i]}, kind);
        }
        layouts.insert(layout);
      }
    }
  } while (std::ranges::next_permutation(axes).found);
  return layouts;
}

/// Dijkstra's algorithm over every layout and every step.
static double naiveCost(const Hardware &hardware, const Shape &shape,
                        int64_t elementBytes, const Layout &from,
                        const Layout &to, bool countBytes) {
  auto shard = [&](const Layout &layout) {
    return elementCount(localShape(shape, layout));
  };
  std::map<Layout, double> open;
  for (const Layout &layout : allLayouts(shape.size(), axesOfEither(from, to)))
    if (shard(layout) <= std::max(shard(from), shard(to)))
      open[layout] = layout == from ? 0 : INFINITY;
  for (;;) {
    auto [layout, cost] = *std::ranges::min_element(
        open, {}, [](const auto &entry) { return entry.second; });
    if (layout == to)
      return cost;
    open.erase(layout);
    for (auto &[next, nextCost] : open) {
      for (ReshardKind kind :
           {Slice, Unreduce, AllGather, ReduceScatter, AllReduce, AllToAll,
            Permute, ReshardKind::Exchange}) {
        if (!isReshardStep(kind, shape, layout, next))
          continue;
        ReshardStep step =
            priceReshardStep(hardware, kind, shape, elementBytes, layout, next);
        double price = countBytes ? double(step.bytes) : step.seconds;
        nextCost = std::min(nextCost, cost + price);
      }
    }
  }
}

TEST(ReshardPlanner, NoCheaperPathExistsOnSmallMeshes) {
  for (int seed = 0; seed < 600; ++seed) {
    Random random(seed);
    // No two of these are neighbouring digits, which would merge.
    auto mesh = random.oneOf<AxisList>(
        {{{4, 2}, {1, 2}}, {{8, 3}, {1, 4}}, {{24, 2}, {4, 3}, {1, 2}}});
    Shape shape(random.between(1, mesh.size() == 2 ? 3 : 2));
    for (int64_t &extent : shape)
      extent = random.oneOf({1, 5, 14, 24, 24, 48});
    Layout from = random.layout(shape.size(), mesh, seed % 2 == 0);
    Layout to = random.layout(shape.size(), mesh, seed % 4 < 2);
    int64_t elementBytes = random.oneOf({4, 1 << 16, 1 << 24});
    bool countBytes = seed % 3 == 0;
    Hardware hardware = countBytes ? withoutLatency(h100()) : h100();

    ReshardPlanner planner(hardware);
    const ReshardPlan &plan = planner.plan(shape, elementBytes, from, to);
    double best =
        naiveCost(hardware, shape, elementBytes, from, to, countBytes);
    EXPECT_NEAR(countBytes ? double(plan.bytes) : plan.seconds, best,
                best * 1e-6)
        << "seed " << seed << ": " << testing::PrintToString(shape)
        << describe(from) << " to " << describe(to);
  }
}
