//===- Variance.cpp - Where devices may hold different data ---------------===//

#include "shardfit/Transforms/Variance.h"

#include "shardfit/Transforms/Blocks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;

static uint64_t maskOf(ShardingAttr sharding, const DeviceGrid &grid) {
  Layout layout = grid.toLayout(sharding, 0);
  return grid.toMask(layout.splitAxes()) | grid.toMask(layout.unreduced);
}

Variance::Variance(func::FuncOp entry, const DeviceGrid &grid) : grid(grid) {
  if (entry->hasAttr(partitionedAttrName))
    for (Value argument : entry.getArguments())
      widen(argument, maskOf(getSharding(argument), grid));
  visit(entry.front());
}

bool Variance::widen(Value value, uint64_t mask) {
  if ((mask & ~of(value)) == 0)
    return false;
  masks[value] |= mask;
  return true;
}

uint64_t Variance::transfer(Operation *op) const {
  uint64_t mask = 0;
  for (Value operand : op->getOperands())
    mask |= of(operand);
  auto groupOf = [&](auto known) {
    return grid.toMask(grid.toAxes(known.getGroup()));
  };
  return TypeSwitch<Operation *, uint64_t>(op)
      .Case<AllGatherOp, AllReduceOp>(
          [&](auto known) { return mask & ~groupOf(known); })
      .Case<ReduceScatterOp, AllToAllOp, PermuteOp, AxisIndexOp>(
          [&](auto known) { return mask | groupOf(known); })
      .Case([&](ExchangeOp exchange) {
        return mask | maskOf(exchange.getFrom(), grid) |
               maskOf(exchange.getTo(), grid);
      })
      .Case([&](ToManualOp enter) {
        return mask | maskOf(enter.getManual(), grid);
      })
      .Case([&](FromManualOp leave) {
        return mask & ~maskOf(leave.getManual(), grid);
      })
      .Default(mask);
}

uint64_t Variance::ofPath(Operation *op) const {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return of(loop.getConditionOp().getCondition());
  uint64_t mask = 0;
  for (Value operand : op->getOperands())
    mask |= isTensor(operand) ? 0 : of(operand);
  return mask;
}

void Variance::visitControlFlow(Operation *op) {
  SmallVector<CarriedValue> all = getCarriedValues(op);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    widen(loop.getInductionVar(), ofPath(op));
  auto spread = [&] {
    bool hasChanged = false;
    for (const CarriedValue &carried : all) {
      uint64_t mask = ofPath(op) | (carried.init ? of(carried.init->get()) : 0);
      for (OpOperand *yield : carried.yields)
        mask |= of(yield->get());
      widen(carried.result, mask);
      for (Value argument : carried.arguments)
        hasChanged |= widen(argument, mask);
    }
    return hasChanged;
  };
  spread();
  do {
    for (Region &region : op->getRegions())
      visit(region.front());
  } while (spread());
}

void Variance::visit(Block &block) {
  for (Operation &op : block) {
    if (isControlFlow(&op)) {
      visitControlFlow(&op);
      continue;
    }
    uint64_t mask = transfer(&op);
    for (OpResult result : op.getResults())
      widen(result, isa<BarrierOp>(op)
                        ? of(op.getOperand(result.getResultNumber()))
                        : mask);
  }
}

AxisList Variance::findCopies(Value value, int64_t devicesPerNode) const {
  if (!isTensor(value))
    return {};
  uint64_t differing = of(value);
  for (Operation *around = value.getParentBlock()->getParentOp();
       isControlFlow(around); around = around->getParentOp())
    differing |= ofPath(around);

  int64_t elements = tensorTypeOf(value).getNumElements();
  AxisList near, all;
  for (Axis digit : grid.fromMask(~differing)) {
    if (digit.stride * digit.size <= devicesPerNode &&
        elements % (sizeOf(near) * digit.size) == 0)
      near.push_back(digit);
    if (elements % (sizeOf(all) * digit.size) == 0)
      all.push_back(digit);
  }
  return near.empty() ? all : near;
}
