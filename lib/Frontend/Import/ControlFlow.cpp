//===- ControlFlow.cpp - Loops and branches that the host steers ----------===//

#include "Import.h"

#include "shardfit/Frontend/StableHLO/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace shardfit;
namespace hlo = shardfit::stablehlo;

namespace {
/// A carried integer that goes from `begin` to below `end`.
struct Counter {
  unsigned position;
  int64_t begin, end, step;

  int64_t finalValue() const {
    return begin + step * llvm::divideCeilSigned(
                              std::max<int64_t>(end - begin, 0), step);
  }
};
} // namespace

static std::optional<Counter> matchCounter(hlo::WhileOp loop) {
  auto test = loop.getCond()
                  .front()
                  .back()
                  .getOperand(0)
                  .getDefiningOp<hlo::CompareOp>();
  if (!test || test.getComparisonDirection() != hlo::Direction::LT)
    return std::nullopt;
  auto counter = dyn_cast<BlockArgument>(test.getLhs());
  if (!counter || counter.getParentRegion() != &loop.getCond())
    return std::nullopt;
  unsigned position = counter.getArgNumber();
  Block &body = loop.getBody().front();
  auto next = body.back().getOperand(position).getDefiningOp<hlo::AddOp>();
  if (!next || next.getLhs() != body.getArgument(position))
    return std::nullopt;

  auto begin = hlo::matchIntegerSplat(loop.getOperand(position));
  auto end = hlo::matchIntegerSplat(test.getRhs());
  auto step = hlo::matchIntegerSplat(next.getRhs());
  if (!begin || !end || !step || *step < 1)
    return std::nullopt;
  // A counter that wraps around does not count.
  int64_t limit = llvm::maxIntN(
      std::min(elementTypeOf(counter).getIntOrFloatBitWidth(), 62U));
  if (*begin < -limit || *end < -limit || *begin > limit || *step > limit ||
      *end > limit - *step)
    return std::nullopt;
  return Counter{position, *begin, *end, *step};
}

/// JAX carries every constant of a loop. Using them from outside instead spares
/// a copy. Returns the positions that really change.
static SmallVector<unsigned> bypassInvariants(hlo::WhileOp loop) {
  SmallVector<unsigned> carried;
  Block &body = loop.getBody().front();
  for (auto [i, init] : llvm::enumerate(loop.getInits())) {
    if (body.back().getOperand(i) != body.getArgument(i)) {
      carried.push_back(i);
      continue;
    }
    body.getArgument(i).replaceAllUsesWith(init);
    loop.getCond().getArgument(i).replaceAllUsesWith(init);
    loop.getResult(i).replaceAllUsesWith(init);
  }
  return carried;
}

static SmallVector<Value> select(ValueRange values, ArrayRef<unsigned> at) {
  return llvm::map_to_vector(at, [&](unsigned i) { return values[i]; });
}

static void replaceSome(ValueRange values, ArrayRef<unsigned> at,
                        ValueRange replacements) {
  for (auto [i, replacement] : llvm::zip_equal(at, replacements))
    values[i].replaceAllUsesWith(replacement);
}

/// Moves a region's ops to the end of `block`, and gives what it returned.
static OperandRange moveOps(Region &region, Block *block) {
  auto &ops = region.front().getOperations();
  block->getOperations().splice(block->end(), ops, ops.begin(),
                                std::prev(ops.end()));
  return ops.back().getOperands();
}

static void importCountedLoop(OpBuilder &builder, hlo::WhileOp loop,
                              ArrayRef<unsigned> carried, Counter counter) {
  Location loc = loop.getLoc();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  RankedTensorType type = tensorTypeOf(loop.getResult(counter.position));
  loop.getResult(counter.position)
      .replaceAllUsesWith(hlo::TensorBuilder(builder, loc)
                              .splat(type, APInt(64, counter.finalValue(),
                                                 /*isSigned=*/true)));
  Value begin = constant(counter.begin), end = constant(counter.end);
  auto counted = scf::ForOp::create(
      builder, loc, begin, end, constant(counter.step),
      select(loop.getInits(), carried),
      [&](OpBuilder &inner, Location, Value index, ValueRange values) {
        Region &body = loop.getBody();
        body.getArgument(counter.position)
            .replaceAllUsesWith(FromHostOp::create(inner, loc, type, index));
        replaceSome(body.getArguments(), carried, values);
        scf::YieldOp::create(inner, loc,
                             select(moveOps(body, inner.getBlock()), carried));
      });
  replaceSome(loop.getResults(), carried, counted.getResults());
}

static void importOpenLoop(OpBuilder &builder, hlo::WhileOp loop,
                           ArrayRef<unsigned> carried) {
  Location loc = loop.getLoc();
  SmallVector<Value> inits = select(loop.getInits(), carried);
  auto open = scf::WhileOp::create(
      builder, loc, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &inner, Location, ValueRange values) {
        replaceSome(loop.getCond().getArguments(), carried, values);
        Value flag = ReadBackOp::create(
            inner, loc, moveOps(loop.getCond(), inner.getBlock()).front());
        Value again =
            arith::IndexCastUIOp::create(inner, loc, inner.getI1Type(), flag);
        scf::ConditionOp::create(inner, loc, again, values);
      },
      [&](OpBuilder &inner, Location, ValueRange values) {
        Region &body = loop.getBody();
        replaceSome(body.getArguments(), carried, values);
        scf::YieldOp::create(inner, loc,
                             select(moveOps(body, inner.getBlock()), carried));
      });
  replaceSome(loop.getResults(), carried, open.getResults());
}

static void importLoop(OpBuilder &builder, hlo::WhileOp loop) {
  SmallVector<unsigned> carried = bypassInvariants(loop);
  if (std::optional<Counter> counter = matchCounter(loop)) {
    llvm::erase(carried, counter->position);
    importCountedLoop(builder, loop, carried, *counter);
  } else {
    importOpenLoop(builder, loop, carried);
  }
}

/// The last branch is the default, as it is for an index out of range.
static void importBranches(OpBuilder &builder, Operation *op,
                           ArrayRef<int64_t> cases) {
  Location loc = op->getLoc();
  Value index = ReadBackOp::create(builder, loc, op->getOperand(0));
  auto branches = scf::IndexSwitchOp::create(builder, loc, op->getResultTypes(),
                                             index, cases, cases.size());
  for (auto [i, region] : llvm::enumerate(op->getRegions())) {
    Block *block =
        builder.createBlock(i < cases.size() ? &branches.getCaseRegions()[i]
                                             : &branches.getDefaultRegion());
    scf::YieldOp::create(builder, loc, moveOps(region, block));
  }
  op->replaceAllUsesWith(branches);
}

void shardfit::importControlFlow(func::FuncOp entry) {
  // Outer loops go first, so that inner ones see their bounds as constants.
  SmallVector<Operation *> ops;
  entry.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<hlo::WhileOp, hlo::CaseOp, hlo::IfOp, hlo::OptimizationBarrierOp>(
            op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    OpBuilder builder(op);
    if (auto loop = dyn_cast<hlo::WhileOp>(op))
      importLoop(builder, loop);
    else if (isa<hlo::CaseOp>(op))
      importBranches(
          builder, op,
          llvm::to_vector(llvm::seq<int64_t>(op->getNumRegions() - 1)));
    else if (isa<hlo::IfOp>(op))
      importBranches(builder, op, {1});
    else
      op->replaceAllUsesWith(BarrierOp::create(
          builder, op->getLoc(), op->getResultTypes(), op->getOperands()));
  }
  for (Operation *op : llvm::reverse(ops))
    op->erase();
}
