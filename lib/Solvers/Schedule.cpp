//===- Schedule.cpp - Streams, events and arena offsets -------------------===//

#include "shardfit/Solvers/Schedule.h"

#include "Events.h"
#include "Overlap.h"
#include "shardfit/Solvers/Simulator.h"

#include <algorithm>
#include <optional>

using namespace shardfit;

/// More memory must shorten the step by this factor to be worth taking.
static constexpr double worthwhileSpeedup = 1.01;
static constexpr int budgetBisections = 6;
static constexpr int layoutAttempts = 4;

static std::vector<int64_t> computeDeviceLoads(const StreamProgram &program,
                                               const Timeline &timeline) {
  return computeLoads(selectLives(program, timeline, Memory::Device),
                      static_cast<int>(timeline.ops.size()));
}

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

static Schedule layOut(const StreamProgram &program, const Timeline &timeline) {
  ArenaLayout device =
      assignOffsets(selectLives(program, timeline, Memory::Device));
  ArenaLayout host =
      assignOffsets(selectLives(program, timeline, Memory::Host));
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

/// The plan with the fewest live bytes that is about as quick as any in budget.
static OverlapPlan planFrugally(const Timeline &timeline, const OpGraph &graph,
                                std::span<const int64_t> loads,
                                int64_t budget) {
  OverlapPlan best = planOverlap(timeline, graph, loads, budget);
  double acceptedSeconds = best.seconds * worthwhileSpeedup;
  int64_t low = std::ranges::max(loads);
  for (int step = 0; step <= budgetBisections && low < best.peakBytes; ++step) {
    int64_t tried = step == 0 ? low : low + (best.peakBytes - low) / 2;
    OverlapPlan plan = planOverlap(timeline, graph, loads, tried);
    if (plan.seconds <= acceptedSeconds)
      best = std::move(plan);
    else
      low = tried + 1;
  }
  return best;
}

static std::optional<Schedule> overlapWithin(const StreamProgram &program,
                                             const Timeline &timeline,
                                             int64_t limit) {
  OpGraph graph = buildOpGraph(program, timeline);
  std::vector<int64_t> loads = computeDeviceLoads(program, timeline);
  int64_t leastBudget = std::ranges::max(loads), budget = limit;
  for (int attempt = 0; attempt < layoutAttempts; ++attempt) {
    OverlapPlan plan = planFrugally(timeline, graph, loads, budget);
    Schedule result = layOut(program, plan.timeline);
    if (result.deviceArenaBytes <= limit)
      return result;
    if (plan.peakBytes <= leastBudget)
      break;
    // The gaps differ from one layout to the next, so leave ever more room.
    int64_t excess = result.deviceArenaBytes - limit;
    budget = std::max(leastBudget, plan.peakBytes - (excess << attempt));
  }
  return std::nullopt;
}

Schedule shardfit::schedule(const StreamProgram &program,
                            const ScheduleOptions &options) {
  Timeline timeline = buildTimeline(program);
  int64_t limit = options.deviceArenaLimit;
  bool usesOneStream = std::ranges::all_of(timeline.ops, [](const auto *op) {
    return op->stream == Stream::Compute;
  });
  if (!options.isFrugal && !usesOneStream) {
    std::vector<int64_t> loads = computeDeviceLoads(program, timeline);
    return layOut(program,
                  planOverlap(timeline, buildOpGraph(program, timeline), loads,
                              std::max(limit, std::ranges::max(loads)))
                      .timeline);
  }
  Schedule least = layOut(program, timeline);
  if (usesOneStream || limit <= 0 || limit < least.deviceArenaBytes)
    return least;

  std::optional<Schedule> overlapped = overlapWithin(program, timeline, limit);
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
