//===- Lookahead.cpp - Prices a split by what follows it ------------------===//

#include "Lookahead.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace shardfit;

/// The one op that uses a value, if it is in the value's own block.
static Operation *onlyUserOf(Value value) {
  if (value.use_empty() || !llvm::all_equal(value.getUsers()))
    return nullptr;
  Operation *user = *value.user_begin();
  return user->getBlock() == value.getParentBlock() ? user : nullptr;
}

Lookahead::Lookahead(func::FuncOp entry, const DeviceGrid &grid,
                     const Hardware &hardware, Versions &versions)
    : entry(entry), grid(grid), hardware(hardware), versions(versions) {
  // Long chains are cut at fixed places, which bounds the recursion and keeps
  // the remembered prices comparable.
  constexpr int longestChain = 32;
  entry.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    for (Value result : op->getResults()) {
      Operation *user = onlyUserOf(result);
      if (!isa_and_nonnull<ShardingRuleOpInterface>(user) ||
          isa<ToManualOp, FromManualOp>(user))
        continue;
      int steps = 1;
      for (Value next : user->getResults())
        steps = std::max(steps, stepsAhead.lookup(next) + 1);
      if (steps <= longestChain)
        stepsAhead[result] = steps;
    }
  });
}

Layout Lookahead::expectedLayout(Value value) const {
  return grid.toLayout(getSharding(value), rankOf(value));
}

/// What an annotation right after the value asks for, or else the expected.
Layout Lookahead::wantedLayout(Value value) const {
  Operation *user = onlyUserOf(value);
  if (isa_and_nonnull<ConstraintOp, ReshardOp>(user))
    return expectedLayout(user->getResult(0));
  if (isa_and_nonnull<func::ReturnOp>(user))
    if (auto sharding = func::FuncOp(entry).getResultAttrOfType<ShardingAttr>(
            value.use_begin()->getOperandNumber(), shardingAttrName))
      return grid.toLayout(sharding);
  return expectedLayout(value);
}

/// A tensor that exists already, and that `value` is soon combined with element
/// by element.
Value Lookahead::findPartner(Value value) const {
  constexpr int farthest = 4;
  for (int step = 0; step < farthest; ++step) {
    auto user = dyn_cast_or_null<FusibleOpInterface>(onlyUserOf(value));
    if (!user ||
        user.getAccess(value.use_begin()->getOperandNumber()) !=
            Access::SamePlace ||
        shapeOf(user->getResult(0)) != shapeOf(value))
      break;
    for (Value other : user->getOperands())
      if (other != value && versions.contains(other) &&
          shapeOf(other) == shapeOf(value) &&
          !versions.getSplitAxes(other).empty())
        return other;
    value = user->getResult(0);
  }
  return {};
}

/// Whether a value that is not made yet comes from far smaller ones, for one
/// user alone. It can then be made in whichever layout that user wants.
static bool isMadeToOrder(Value value, int depth = 0) {
  constexpr int deepest = 6, farSmaller = 8;
  auto op = value.getDefiningOp<FusibleOpInterface>();
  if (!op || op.getFusionKind() == FusionKind::Root || !value.hasOneUse() ||
      depth > deepest)
    return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return farSmaller * bytesOf(operand.getType()) <=
               bytesOf(value.getType()) ||
           isMadeToOrder(operand, depth + 1);
  });
}

static SplitProblem::Tensor describe(Value value) {
  if (!isTensor(value))
    return {};
  return {shapeOf(value), elementBytes(elementTypeOf(value))};
}

SplitProblem::Tensor
Lookahead::describeOperand(Value value, const Assumption &assumed) const {
  SplitProblem::Tensor tensor = describe(value);
  if (value == assumed.value) {
    tensor.layouts = {assumed.layout};
    tensor.splitAxes = assumed.layout.splitAxes();
    tensor.hasOneUser = true;
  } else if (versions.contains(value)) {
    tensor.layouts = versions.getLikelyLayouts(value);
    tensor.splitAxes = versions.getSplitAxes(value);
    tensor.hasOneUser = versions.hasOneUser(value);
  } else if (isTensor(value) && !isMadeToOrder(value)) {
    tensor.layouts = {expectedLayout(value)};
  }
  auto argument = dyn_cast<BlockArgument>(value);
  func::FuncOp function = entry;
  tensor.isReadOnly =
      argument && argument.getOwner() == &function.front() &&
      !function.getArgAttr(argument.getArgNumber(), donatedToAttrName);
  return tensor;
}

double Lookahead::priceOperand(Value value, const Layout &layout,
                               const Assumption &assumed) {
  if (value == assumed.value)
    return versions.price(value, assumed.layout, layout);
  if (versions.contains(value))
    return versions.price(value, layout);
  if (!isTensor(value) || isMadeToOrder(value))
    return 0;
  return versions.price(value, expectedLayout(value), layout);
}

double Lookahead::priceResult(Value value, const Layout &layout) {
  if (value.use_empty() || !isTensor(value))
    return 0;
  if (!stepsAhead.contains(value))
    return versions.price(value, layout, wantedLayout(value));
  for (const auto &[known, seconds] : prices[value])
    if (known == layout)
      return seconds;

  // Each op may add layouts, so a long chain must stop exploring somewhere.
  constexpr size_t mostLayouts = 24;
  if (Layout expected = expectedLayout(value);
      prices[value].size() >= mostLayouts && layout != expected)
    return versions.price(value, layout, expected) +
           priceResult(value, expected);
  Operation *user = *value.user_begin();
  double seconds = 0;
  solve(user, getShardingRule(user), {value, layout}, &seconds);
  prices[value].emplace_back(layout, seconds);
  return seconds;
}

Split Lookahead::solve(Operation *op, const ShardingRule &rule,
                       const Assumption &assumed, double *seconds) {
  SplitProblem problem{rule};
  for (Value operand : op->getOperands())
    problem.operands.push_back(describeOperand(operand, assumed));
  for (Value result : op->getResults()) {
    SplitProblem::Tensor &tensor =
        problem.results.emplace_back(describe(result));
    tensor.layouts = {wantedLayout(result)};
    if (Value partner = findPartner(result))
      tensor.layouts.push_back(
          versions.getLikelyLayouts(partner).front().reduced());
  }
  auto operandPrice = [&](unsigned i, const Layout &layout) {
    return priceOperand(op->getOperand(i), layout, assumed);
  };
  auto resultPrice = [&](unsigned i, const Layout &layout) {
    return priceResult(op->getResult(i), layout);
  };
  problem.priceOperand = operandPrice;
  problem.priceResult = resultPrice;
  return chooseSplit(problem, hardware, seconds);
}

Split Lookahead::choose(Operation *op, const ShardingRule &rule) {
  Split split = solve(op, rule, {}, nullptr);
  for (Value result : op->getResults())
    prices.erase(result);
  return split;
}
