//===- MemoryKinds.cpp - Which values live on the host --------------------===//

#include "MemoryKinds.h"

#include "shardfit/Transforms/Blocks.h"

using namespace mlir;
using namespace shardfit;

/// The kind that the user wrote on a value.
static std::optional<MemoryKind> statedKind(Value value) {
  if (auto op = value.getDefiningOp<WithMemoryKindOp>())
    return op.getKind();
  if (ShardingAttr sharding = getSharding(value);
      sharding && sharding.getKind())
    return sharding.getKind().getValue();
  return std::nullopt;
}

/// The results that are this operand, untouched, and have no kind of their own.
static SmallVector<Value, 3> passedOn(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<ConstraintOp, ReshardOp, BarrierOp>(user)) {
    Value result = user->getResult(use.getOperandNumber());
    if (!statedKind(result))
      return {result};
  }
  // A loop keeps a value where each round leaves it.
  Operation *parent = user->getParentOp();
  if (user->hasTrait<OpTrait::IsTerminator>() && isControlFlow(parent)) {
    for (const CarriedValue &carried : getCarriedValues(parent)) {
      if (!carried.init || carried.yields.back() != &use)
        continue;
      SmallVector<Value, 3> values{carried.result};
      llvm::append_range(values, carried.arguments);
      return values;
    }
  }
  return {};
}

/// The carried tensor that this value is written into, in place, each round. A
/// scan that gives host rows builds its stack on the host.
static SmallVector<Value, 3> stackedInto(OpOperand &use) {
  auto user = dyn_cast<FusibleOpInterface>(use.getOwner());
  if (!user || !user->hasOneUse())
    return {};
  OpOperand &next = *user->use_begin();
  if (user.getFusionKind() == FusionKind::Reshape)
    return stackedInto(next);
  if (use.getOperandNumber() != 1 || user.getAccess(0) != Access::Updated ||
      user.getAccess(1) != Access::Once)
    return {};
  SmallVector<Value, 3> stack = passedOn(next);
  return llvm::is_contained(stack, user->getOperand(0))
             ? stack
             : SmallVector<Value, 3>();
}

/// Whether a counted loop only writes whole rows of it, one each round.
static bool isStack(const CarriedValue &carried) {
  Value argument = carried.arguments.front();
  auto update = argument.hasOneUse()
                    ? dyn_cast<FusibleOpInterface>(*argument.user_begin())
                    : nullptr;
  return update && update->getNumOperands() > 2 &&
         update->getNumRegions() == 0 && rankOf(argument) > 0 &&
         update->getOperand(0) == argument &&
         update.getAccess(0) == Access::Updated && update->hasOneUse() &&
         carried.yields.front()->get() == update->getResult(0) &&
         update->getOperand(1).getType() ==
             withExtent(tensorTypeOf(argument), 0, 1) &&
         getTripCount(carried.result.getDefiningOp()) == shapeOf(argument)[0];
}

DenseMap<Value, MemoryKind>
shardfit::findHostValues(func::FuncOp entry,
                         function_ref<bool(Value)> hasAllRows) {
  DenseMap<Value, MemoryKind> kinds;
  SmallVector<Value> worklist;
  auto place = [&](Value value, std::optional<MemoryKind> kind) {
    if (kind && isOnHost(*kind) && kinds.try_emplace(value, *kind).second)
      worklist.push_back(value);
  };
  for (Value argument : entry.getArguments())
    place(argument, statedKind(argument));
  SmallVector<Value> undecided;
  entry.getBody().walk([&](Operation *op) {
    for (Value result : op->getResults()) {
      std::optional<MemoryKind> kind = statedKind(result);
      place(result, kind);
      if (!kind && isa<ConstraintOp, ReshardOp, BarrierOp>(op))
        undecided.push_back(result);
    }
  });

  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    for (OpOperand &use : value.getUses())
      for (Value next : llvm::concat<Value>(passedOn(use), stackedInto(use)))
        place(next, kinds.lookup(value));
  }

  auto wantedBy = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<ConstraintOp, ReshardOp, BarrierOp, WithMemoryKindOp>(user))
      return kinds.lookup(user->getResult(use.getOperandNumber()));
    ShardingAttr sharding;
    if (isa<func::ReturnOp>(user))
      sharding = entry.getResultAttrOfType<ShardingAttr>(use.getOperandNumber(),
                                                         shardingAttrName);
    return sharding ? sharding.getKindOrDevice() : MemoryKind::Device;
  };
  auto isWantedOnHost = [&](Value value) {
    return !value.use_empty() &&
           llvm::all_of(value.getUses(), [&](OpOperand &use) {
             return isOnHost(wantedBy(use));
           });
  };
  for (Value value : llvm::reverse(undecided))
    if (isWantedOnHost(value))
      place(value, wantedBy(*value.use_begin()));

  // A stack that only goes to the host is built there, a row at a time.
  entry.walk([&](Operation *op) {
    if (!getTripCount(op))
      return;
    for (const CarriedValue &carried : getCarriedValues(op)) {
      if (!isWantedOnHost(carried.result) || !isStack(carried) ||
          !hasAllRows(carried.result))
        continue;
      place(carried.result, wantedBy(*carried.result.use_begin()));
      place(carried.arguments.front(), kinds.lookup(carried.result));
    }
  });
  return kinds;
}
