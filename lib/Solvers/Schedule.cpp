//===- Schedule.cpp - Streams, events and arena offsets -------------------===//

#include "shardfit/Solvers/Schedule.h"

#include "Events.h"
#include "Overlap.h"
#include "shardfit/Solvers/Simulator.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

using namespace shardfit;

/// More memory must shorten the step by this factor to be worth taking.
static constexpr double worthwhileSpeedup = 1.0005;
/// Each budget that is tried has two thirds of the last one's room.
static constexpr int ladderRungs = 16;
/// Once a plan is this much slower, less memory will hardly make up for it.
static constexpr double hopelessSlowdown = 1.005;
static constexpr int layoutAttempts = 8;

static void notePeak(const StreamProgram &program, const Timeline &timeline,
                     Schedule &result) {
  std::vector<int64_t> loads = computeDeviceLoads(program, timeline);
  if (loads.empty())
    return;
  auto peak = std::ranges::max_element(loads) - loads.begin();
  result.deviceLiveBytes = loads[peak];
  for (int buffer = 0; buffer < std::ssize(timeline.lives); ++buffer) {
    const Allocation &life = timeline.lives[buffer];
    if (program.buffers[buffer].memory == Memory::Device && life.takesSpace() &&
        life.first <= peak && peak <= life.last)
      result.liveAtPeak.push_back(buffer);
  }
}

static Schedule layOut(const StreamProgram &program, const Timeline &timeline,
                       Effort effort) {
  ArenaLayout device =
      assignOffsets(selectLives(program, timeline, Memory::Device), effort);
  ArenaLayout host =
      assignOffsets(selectLives(program, timeline, Memory::Host), effort);
  Schedule result;
  result.deviceArenaBytes = device.bytes;
  result.hostArenaBytes = host.bytes;
  for (size_t buffer = 0; buffer < program.buffers.size(); ++buffer)
    result.offsets.push_back(program.buffers[buffer].memory == Memory::Device
                                 ? device.offsets[buffer]
                                 : host.offsets[buffer]);
  for (const Allocation &life : timeline.lives)
    result.lives.push_back(life.last < 0
                               ? Schedule::Life{}
                               : Schedule::Life{timeline.ops[life.first]->id,
                                                timeline.ops[life.last]->id});
  notePeak(program, timeline, result);
  insertEvents(program, timeline, result);
  return result;
}

/// Plans within `limit`, for ever smaller budgets down to `least`. Only one of
/// the budgets depends on the limit, so a larger limit keeps the other choices.
static std::vector<OverlapPlan> planLadder(const OpGraph &graph, int64_t least,
                                           int64_t limit) {
  std::vector<OverlapPlan> plans;
  plans.push_back(planOverlap(graph, std::numeric_limits<int64_t>::max() / 4));
  int64_t room = plans.back().peakBytes - least;
  if (plans.back().peakBytes > limit)
    plans.back() = planOverlap(graph, limit);
  double quickest = plans.back().seconds;
  for (int rung = 1; rung <= ladderRungs && room > 0; ++rung) {
    room = rung == ladderRungs ? 0 : room / 3 * 2;
    if (least + room >= plans.back().peakBytes)
      continue;
    plans.push_back(planOverlap(graph, least + room));
    if (plans.back().seconds > hopelessSlowdown * quickest)
      break;
    quickest = std::min(quickest, plans.back().seconds);
  }
  return plans;
}

/// Removes the plan with the fewest live bytes that is about as quick as any.
static OverlapPlan takeBest(std::vector<OverlapPlan> &plans) {
  double accepted =
      worthwhileSpeedup *
      std::ranges::min_element(plans, {}, &OverlapPlan::seconds)->seconds;
  auto best = std::ranges::min_element(plans, {}, [&](const OverlapPlan &plan) {
    return std::tuple(plan.seconds > accepted, plan.peakBytes, plan.seconds);
  });
  OverlapPlan plan = std::move(*best);
  plans.erase(best);
  return plan;
}

static std::optional<Schedule> overlapWithin(const StreamProgram &program,
                                             const OpGraph &graph,
                                             int64_t least, int64_t limit) {
  std::vector<OverlapPlan> plans = planLadder(graph, least, limit);
  for (int attempt = 0; !plans.empty(); ++attempt) {
    OverlapPlan plan = takeBest(plans);
    Schedule result =
        layOut(program, buildTimeline(program, plan.orders), Effort::Thorough);
    int64_t excess = result.deviceArenaBytes - limit;
    if (excess <= 0)
      return result;
    if (attempt >= layoutAttempts)
      continue;
    // The gaps differ from one layout to the next, so leave ever more room. A
    // budget under the least peak still allows overlap away from the peak.
    int64_t budget = std::min(plan.budget, plan.peakBytes) - excess -
                     (limit >> 10 << attempt);
    std::erase_if(plans, [&](const OverlapPlan &other) {
      return other.budget > budget && other.peakBytes >= plan.peakBytes;
    });
    plans.push_back(planOverlap(graph, budget));
  }
  return std::nullopt;
}

Schedule shardfit::schedule(const StreamProgram &program,
                            const ScheduleOptions &options) {
  Timeline timeline = buildTimeline(program);
  int64_t limit = options.deviceArenaLimit;
  Effort effort = options.isFrugal ? Effort::Thorough : Effort::Quick;
  bool usesOneStream = std::ranges::all_of(timeline.ops, [](const auto *op) {
    return op->stream == Stream::Compute;
  });
  if (usesOneStream || (options.isFrugal && limit <= 0))
    return layOut(program, timeline, effort);

  OpGraph graph = buildOpGraph(program, timeline);
  int64_t leastLive = std::ranges::max(computeDeviceLoads(program, timeline));
  if (!options.isFrugal) {
    int64_t budget = std::max(limit, leastLive);
    Timeline moved = buildTimeline(program, planOverlap(graph, budget).orders);
    // A branch at the peak can make the plan pass its budget.
    bool fits = std::ranges::max(computeDeviceLoads(program, moved)) <= budget;
    return layOut(program, fits ? moved : timeline, effort);
  }

  Schedule least = layOut(program, timeline, effort);
  std::optional<Schedule> overlapped = overlapWithin(
      program, graph, leastLive, std::max(limit, least.deviceArenaBytes));
  if (!overlapped)
    return least;
  double speedup = overlapped->deviceArenaBytes > least.deviceArenaBytes
                       ? worthwhileSpeedup
                       : 1;
  if (simulate(overlapped->program).stepSeconds * speedup <
      simulate(least.program).stepSeconds)
    return std::move(*overlapped);
  return least;
}
