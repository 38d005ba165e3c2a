//===- Overlap.cpp - Hides transfers behind compute -----------------------===//
//
// A sweep can only delay an op that waits, and run later ones in its place. So
// each block is swept twice. Backward in time, that starts transfers early and
// moves earlier compute behind them. Forward, it waits for them late.
//
//===----------------------------------------------------------------------===//

#include "Overlap.h"

#include "Sweep.h"

#include <algorithm>
#include <numeric>

using namespace shardfit;

using Op = StreamProgram::Op;

/// Overlap may add this share of the copied bytes to the host state on the
/// device.
static constexpr double hostStateShare = 1.0 / 8;

namespace {
struct Cost {
  double seconds = 0;
  int64_t peakBytes = 0;
};
} // namespace

/// The block runs `repeats` times, and is taken to copy other state each time.
static int64_t chooseHostStateBudget(const SweepProblem &problem,
                                     const std::vector<Allocation> &lives,
                                     double repeats) {
  int64_t total = 0, largest = 0;
  for (const OpGraph::Temporary &temporary : problem.temporaries) {
    int64_t bytes = temporary.isHostState ? temporary.deviceBytes : 0;
    total += bytes;
    largest = std::max(largest, bytes);
  }
  auto share = static_cast<int64_t>(static_cast<double>(total) *
                                    std::min(repeats * hostStateShare, 1.0));
  return std::ranges::max(computeHostStateLoads(problem, lives)) +
         std::max(share, largest);
}

static void turnAround(SweepProblem &problem) {
  std::ranges::reverse(problem.order);
  std::swap(problem.predecessors, problem.successors);
}

static Cost planBlock(const OpGraph &graph, int64_t budget, double repeats,
                      BlockOrders &orders);

static Cost planNested(const OpGraph::Nested &nested, const Op &op,
                       int64_t budget, double repeats, BlockOrders &orders) {
  double rounds = op.isLoop ? static_cast<double>(op.tripCount) : 1;
  Cost cost;
  for (const OpGraph &block : nested.blocks) {
    Cost inner = planBlock(block, budget, repeats * rounds, orders);
    cost.peakBytes = std::max(cost.peakBytes, inner.peakBytes);
    cost.seconds = op.isLoop ? cost.seconds + rounds * inner.seconds
                             : std::max(cost.seconds, inner.seconds);
  }
  return cost;
}

static Cost planBlock(const OpGraph &graph, int64_t budget, double repeats,
                      BlockOrders &orders) {
  const StreamProgram::Block &block = *graph.block;
  if (block.empty())
    return {};
  auto size = static_cast<int>(block.size());
  std::vector<SweepProblem::Work> work;
  for (const Op &op : block)
    work.push_back({static_cast<int>(op.stream), op.seconds});
  std::vector<OpGraph::Temporary> temporaries = graph.temporaries;
  SweepProblem problem{
      work,           &graph.predecessors, &graph.successors,
      &graph.touched, temporaries,         std::vector<int>(block.size()),
      budget};
  std::iota(problem.order.begin(), problem.order.end(), 0);

  // Inner blocks have the first claim on the room, since they may run often.
  std::vector<Allocation> lives = findLives(problem);
  std::vector<int64_t> loads = computeLoads(lives, size);
  for (const OpGraph::Nested &nested : graph.nested) {
    Cost cost = planNested(nested, block[nested.node],
                           budget - loads[nested.node], repeats, orders);
    work[nested.node].seconds = cost.seconds;
    temporaries[nested.temporary].deviceBytes = cost.peakBytes;
  }
  problem.unavoidableBytes =
      std::ranges::max(computeLoads(findLives(problem), size));
  problem.hostStateBudget = chooseHostStateBudget(problem, lives, repeats);

  turnAround(problem);
  problem.order = sweep(problem).finished;
  turnAround(problem);
  Sweep forward = sweep(problem);
  orders[&block] = std::move(forward.issued);
  return {forward.seconds, forward.peakBytes};
}

OverlapPlan shardfit::planOverlap(const OpGraph &graph, int64_t budget) {
  OverlapPlan plan{budget};
  Cost cost = planBlock(graph, budget, 1, plan.orders);
  plan.seconds = cost.seconds;
  plan.peakBytes = cost.peakBytes;
  return plan;
}
