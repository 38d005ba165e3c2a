//===- CountWork.cpp - The bytes and flops of a step ----------------------===//

#include "CountWork.h"

#include "Describe.h"

#include "shardfit/Dialect/Shardfit/Locations.h"
#include "shardfit/Transforms/Blocks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace shardfit;

namespace {
/// The work of a block.
struct Totals {
  /// What every device receives alike.
  int64_t collectiveBytes = 0;
  /// Exchanges differ by device. For each, its element's bytes times its runs.
  std::map<Exchange, int64_t> exchanges;
  int64_t hostCopyBytes = 0;
  double flops = 0;

  void add(const Totals &other, int64_t times) {
    collectiveBytes += other.collectiveBytes * times;
    hostCopyBytes += other.hostCopyBytes * times;
    flops += other.flops * static_cast<double>(times);
    for (const auto &[exchange, weight] : other.exchanges)
      exchanges[exchange] += weight * times;
  }

  /// Beyond this many devices, each exchange counts its own worst device.
  int64_t worstDeviceBytes(int64_t devices) const {
    constexpr int64_t mostCountedSingly = 256;
    std::vector<int64_t> received(devices <= mostCountedSingly ? devices : 1);
    for (const auto &[exchange, weight] : exchanges) {
      if (devices > mostCountedSingly) {
        received[0] += measureExchange(exchange).received * weight;
        continue;
      }
      for (int64_t device : llvm::seq(devices))
        for (const BoxTransfer &box : expandExchange(exchange, device).receives)
          received[device] += elementCount(box.shape) * weight;
    }
    return collectiveBytes + *llvm::max_element(received);
  }
};

class Counter {
public:
  Counter(const DeviceGrid &grid, OpPricer &pricer, Plan &plan)
      : grid(grid), pricer(pricer), plan(plan) {}

  /// `runs` is how often the block runs in a step, at most.
  Totals count(Block &block, int64_t runs) {
    Totals totals;
    for (Operation &op : block) {
      if (isa<scf::IndexSwitchOp>(op)) {
        totals.add(countWorstBranch(&op, runs), 1);
      } else if (isControlFlow(&op)) {
        std::optional<int64_t> trips = getTripCount(&op);
        plan.hasUnknownTripCount |= !trips;
        for (Region &region : op.getRegions())
          totals.add(count(region.front(), runs * trips.value_or(1)),
                     trips.value_or(1));
      } else {
        addOp(&op, runs, totals);
      }
    }
    return totals;
  }

private:
  Totals countWorstBranch(Operation *op, int64_t runs) {
    Totals worst;
    for (Region &region : op->getRegions()) {
      Totals branch = count(region.front(), runs);
      worst.collectiveBytes =
          std::max(worst.collectiveBytes,
                   branch.worstDeviceBytes(grid.getDeviceCount()));
      worst.hostCopyBytes = std::max(worst.hostCopyBytes, branch.hostCopyBytes);
      worst.flops = std::max(worst.flops, branch.flops);
    }
    return worst;
  }

  void addOp(Operation *op, int64_t runs, Totals &totals);
  void explain(Operation *op, const Plan::Transfers &moved);

  const DeviceGrid &grid;
  OpPricer &pricer;
  Plan &plan;
};
} // namespace

static std::vector<std::string> describeOrigins(ArrayAttr origins) {
  std::vector<std::string> texts;
  for (Attribute attr : origins)
    if (auto origin = dyn_cast<NameLoc>(attr)) {
      std::string where = describeLocation(origin);
      texts.push_back(origin.getName().str() +
                      (where.empty() ? "" : " at " + where));
    }
  return texts;
}

void Counter::explain(Operation *op, const Plan::Transfers &moved) {
  Plan::Explanation &one =
      plan.collectives.emplace_back(moved, describeLocation(op->getLoc()));
  if (std::optional<ReshardCause> cause = ReshardCause::findIn(op->getLoc())) {
    one.from = describeSharding(cause->from);
    one.to = describeSharding(cause->to);
    one.fromOrigins = describeOrigins(cause->fromOrigins);
    one.toOrigins = describeOrigins(cause->toOrigins);
  }
}

void Counter::addOp(Operation *op, int64_t runs, Totals &totals) {
  OpCost cost = pricer.price(op);
  totals.flops += cost.flops;
  totals.hostCopyBytes += cost.hostCopyBytes;
  if (auto exchange = dyn_cast<rt::ExchangeOp>(op))
    totals.exchanges[toExchange(exchange, grid)] +=
        elementBytes(exchange.getElementType());
  else
    totals.collectiveBytes += cost.collectiveBytes;
  if (!cost.isCollective && cost.hostCopyBytes == 0)
    return;

  Plan::Transfers moved{op->getName().stripDialect().str(), "", runs,
                        (cost.collectiveBytes + cost.hostCopyBytes) * runs};
  if (std::optional<Stream> stream = rt::getCopyStream(op)) {
    moved.kind = toKeyword(*stream);
  } else {
    llvm::raw_string_ostream os(moved.axes);
    printAxes(os, grid.toGroup(cost.axes).getAxes());
    explain(op, moved);
  }
  auto row = llvm::find_if(plan.transfers, [&](const Plan::Transfers &other) {
    return other.kind == moved.kind && other.axes == moved.axes;
  });
  if (row == plan.transfers.end()) {
    plan.transfers.push_back(moved);
    return;
  }
  row->count += moved.count;
  row->bytes += moved.bytes;
}

void shardfit::countWork(func::FuncOp step, const DeviceGrid &grid,
                         OpPricer &pricer, Plan &plan) {
  Totals totals = Counter(grid, pricer, plan).count(step.front(), 1);
  plan.collectiveBytes = totals.worstDeviceBytes(grid.getDeviceCount());
  plan.hostCopyBytes = totals.hostCopyBytes;
  plan.flops = totals.flops;
  // Collectives come before copies.
  llvm::sort(plan.transfers, [](const auto &a, const auto &b) {
    return std::tuple(a.axes.empty(), a.kind, a.axes) <
           std::tuple(b.axes.empty(), b.kind, b.axes);
  });
}
