//===- ReshardPlanner.cpp - The cheapest way between layouts --------------===//

#include "shardfit/Sharding/ReshardPlanner.h"

#include "AxisCoalescer.h"
#include "ReshardSearch.h"

#include <bit>
#include <unordered_map>

using namespace shardfit;
using namespace shardfit::detail;

namespace {
/// A lookup refers to the caller's values, and so allocates nothing.
using QueryView =
    std::tuple<const Shape &, int64_t, const Layout &, const Layout &>;
using Query = std::tuple<Shape, int64_t, Layout, Layout>;

struct QueryHash {
  using is_transparent = void;

  size_t operator()(const QueryView &query) const {
    const auto &[shape, elementBytes, from, to] = query;
    uint64_t hash = elementBytes;
    auto mix = [&](uint64_t value) {
      hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
    };
    auto mixAxes = [&](const AxisList &axes) {
      mix(axes.size());
      for (Axis axis : axes)
        mix((axis.stride << 24) ^ axis.size);
    };
    for (int64_t extent : shape)
      mix(extent);
    for (const Layout *layout : {&from, &to}) {
      for (const AxisList &dim : layout->dims)
        mixAxes(dim);
      mixAxes(layout->unreduced);
    }
    return hash;
  }
};
} // namespace

struct ReshardPlanner::State {
  Hardware hardware;
  std::unordered_map<Query, ReshardPlan, QueryHash, std::equal_to<>> plans;
};

ReshardPlanner::ReshardPlanner(const Hardware &hardware)
    : state(new State{hardware}) {}

ReshardPlanner::~ReshardPlanner() = default;

static ReshardPlan makePlan(const StepPricer &pricer, const Layout &from,
                            const Layout &to) {
  if (from.dims == to.dims && haveSamePartials(from, to))
    return {};
  AxisCoalescer axes(from, to);
  ReshardPlan plan{searchReshard(pricer, axes.merge(from), axes.merge(to))};
  for (ReshardStep &step : plan.steps) {
    step.result = axes.split(step.result);
    plan.bytes += step.bytes;
    plan.seconds += step.seconds;
  }
  return plan;
}

const ReshardPlan &ReshardPlanner::plan(const Shape &shape,
                                        int64_t elementBytes,
                                        const Layout &from, const Layout &to) {
  QueryView query(shape, elementBytes, from, to);
  if (auto known = state->plans.find(query); known != state->plans.end())
    return known->second;
  ReshardPlan plan = makePlan({state->hardware, shape, elementBytes}, from, to);
  return state->plans.emplace(query, std::move(plan)).first->second;
}
