//===- Blocks.cpp - Loops, branches and the order of ops ------------------===//

#include "shardfit/Transforms/Blocks.h"

#include "shardfit/Dialect/Shardfit/Shardfit.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace shardfit;

bool shardfit::isControlFlow(Operation *op) {
  return isa<scf::ForOp, scf::WhileOp, scf::IndexSwitchOp>(op);
}

SmallVector<CarriedValue> shardfit::getCarriedValues(Operation *op) {
  // Bounds, counters and conditions come first in each list.
  size_t count = op->getNumResults();
  bool isLoop = !isa<scf::IndexSwitchOp>(op);
  SmallVector<CarriedValue> all(count);
  for (auto [i, carried] : llvm::enumerate(all)) {
    carried.result = op->getResult(i);
    if (isLoop)
      carried.init = &op->getOpOperands().take_back(count)[i];
    for (Region &region : op->getRegions()) {
      carried.yields.push_back(
          &region.front().back().getOpOperands().take_back(count)[i]);
      if (isLoop)
        carried.arguments.push_back(region.getArguments().take_back(count)[i]);
    }
  }
  return all;
}

SmallVector<Value> shardfit::getCapturedValues(Operation *op) {
  llvm::SetVector<Value> captured;
  if (isControlFlow(op))
    getUsedValuesDefinedAbove(op->getRegions(), captured);
  return captured.takeVector();
}

void shardfit::reorderBlock(Block &block, ArrayRef<Operation *> ordered) {
  Operation *terminator = block.getTerminator();
  DenseSet<Operation *> placed;
  std::function<void(Operation *)> place = [&](Operation *op) {
    if (!op || op->getBlock() != &block || !placed.insert(op).second)
      return;
    for (Value operand : op->getOperands())
      place(operand.getDefiningOp());
    for (Value captured : getCapturedValues(op))
      place(captured.getDefiningOp());
    if (op != terminator)
      op->moveBefore(terminator);
  };
  for (Operation *op : ordered)
    place(op);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    place(op);
}

Value shardfit::storageOf(Value value) {
  while (isa_and_nonnull<ViewOp, BarrierOp, CopyDoneOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(
        cast<OpResult>(value).getResultNumber());
  return value;
}

bool shardfit::isInHostMemory(Value value) {
  value = storageOf(value);
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (auto copy = dyn_cast<CopyStartOp>(owner))
    return isOnHost(copy.getKind());
  if (auto empty = dyn_cast<EmptyOp>(owner))
    return empty.getOnHost();
  if (auto kernel = dyn_cast<KernelOp>(owner); (kernel && kernel.getToHost()) ||
                                               isa<DownloadRowsOp>(owner) ||
                                               isComputedOnHost(owner))
    return true;
  if (isa<func::FuncOp>(owner)) {
    ShardingAttr sharding = getSharding(value);
    return sharding && isOnHost(sharding.getKindOrDevice());
  }
  if (!isa<scf::ForOp, scf::WhileOp>(owner) || !isTensor(value))
    return false;
  // A carried value stays where it starts.
  unsigned fromEnd =
      argument
          ? argument.getOwner()->getNumArguments() - argument.getArgNumber()
          : owner->getNumResults() - cast<OpResult>(value).getResultNumber();
  return isInHostMemory(owner->getOperand(owner->getNumOperands() - fromEnd));
}

std::optional<int64_t> shardfit::getTripCount(Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<APInt> trips =
      counted ? counted.getStaticTripCount() : std::nullopt;
  return trips ? trips->trySExtValue() : std::nullopt;
}

bool shardfit::isGenerator(Operation *op) {
  if (!op || op->getNumResults() != 1 || op->getNumRegions() != 0 ||
      !isa<ShardingRuleOpInterface>(op) || rankOf(op->getResult(0)) == 0 ||
      llvm::any_of(op->getOperands(), [](Value v) { return rankOf(v) != 0; }))
    return false;
  return llvm::none_of(getShardingRule(op).results[0],
                       [](const DimFactors &dim) { return dim.empty(); });
}
