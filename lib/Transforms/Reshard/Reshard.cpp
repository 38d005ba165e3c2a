//===- Reshard.cpp - Makes every change of sharding explicit --------------===//
//
// Propagation's shardings are what users of a value are expected to want. An op
// leaves its result in whatever layout is cheapest, and the reshard happens
// when a user asks. So a partial sum can pass through a chain of additions
// first.
//
//===----------------------------------------------------------------------===//

#include "../PassSupport.h"
#include "Lookahead.h"

#include "shardfit/Dialect/Shardfit/Cleanup.h"

namespace shardfit {
#define GEN_PASS_DEF_RESHARDPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

namespace {
class Resharder {
public:
  Resharder(Program &program, const Hardware &hardware, GatherPolicy policy)
      : entry(program.entry), grid(program.grid), causes(program.grid, policy),
        versions(program.grid, hardware, causes),
        lookahead(entry, grid, hardware, versions) {}

  LogicalResult run() {
    for (Value argument : entry.getArguments())
      defineAsStated(argument, argument, stated(argument));
    visitBlock(entry.front());
    eraseDeadOps(entry.getBody());
    return failure(causes.hasFailed());
  }

private:
  Placement toPlacement(ShardingAttr sharding, int64_t rank) const {
    return {grid.toLayout(sharding, rank),
            sharding ? sharding.getKindOrDevice() : MemoryKind::Device};
  }
  Placement stated(Value value) const {
    return toPlacement(getSharding(value), rankOf(value));
  }
  void defineAsStated(Value value, Value made, const Placement &placement) {
    versions.define(value, made, placement, placement.layout);
  }
  void require(OpOperand &use, const Placement &placement) {
    use.set(versions.get(use, placement));
  }

  void visitBlock(Block &block);
  void visitAnnotation(Operation *op);
  void visitManualBoundary(Operation *op, ShardingAttr manual);
  void visitControlFlow(Operation *op);
  void visitComputation(Operation *op);

  void warnIfGathered(Operation *op);

  func::FuncOp entry;
  DeviceGrid &grid;
  Causes causes;
  Versions versions;
  Lookahead lookahead;
};
} // namespace

/// The result exists only as asked, so no user can go round the annotation.
void Resharder::visitAnnotation(Operation *op) {
  Placement placement = stated(op->getResult(0));
  if (auto withKind = dyn_cast<WithMemoryKindOp>(op))
    placement.kind = withKind.getKind();
  defineAsStated(op->getResult(0), versions.get(op->getOpOperand(0), placement),
                 placement);
}

/// The manual axes are not ours to choose. Other axes may split the block, as
/// long as the two sides then have the same shards.
void Resharder::visitManualBoundary(Operation *op, ShardingAttr manual) {
  bool isEntry = isa<ToManualOp>(op);
  Value result = op->getResult(0);
  Value block = isEntry ? result : op->getOperand(0);
  Layout outer = grid.toLayout(manual);
  Layout inner = Layout::replicated(rankOf(block));
  AxisList idle = grid.toAxes(manual.getMesh(), manual.getReplicated());
  Layout wanted = stated(result).layout;
  for (auto [dim, axes] : llvm::enumerate(wanted.dims)) {
    bool isCut = !outer.dims[dim].empty();
    for (Axis axis : axes) {
      if (outer.uses(axis) || contains(idle, axis) ||
          (isCut &&
           shapeOf(block)[dim] % (sizeOf(inner.dims[dim]) * axis.size) != 0))
        continue;
      inner.dims[dim].push_back(axis);
      outer.dims[dim].push_back(axis);
    }
  }
  require(op->getOpOperand(0), {isEntry ? outer : inner});
  const Layout &made = isEntry ? inner : outer;
  setShardings(op, {grid.toSharding(made)});
  versions.define(result, result, {made}, wanted);
}

void Resharder::visitControlFlow(Operation *op) {
  SmallVector<CarriedValue> all = getCarriedValues(op);
  for (const CarriedValue &carried : all) {
    Placement placement = stated(carried.result);
    if (carried.init)
      require(*carried.init, placement);
    for (Value argument : carried.arguments)
      defineAsStated(argument, argument, placement);
    defineAsStated(carried.result, carried.result, placement);
  }
  for (auto [i, region] : llvm::enumerate(op->getRegions())) {
    visitBlock(region.front());
    for (const CarriedValue &carried : all)
      require(*carried.yields[i], stated(carried.result));
  }
}

void Resharder::warnIfGathered(Operation *op) {
  int64_t bytes = 0;
  for (Value operand : op->getOperands()) {
    if (!isTensor(operand))
      continue;
    int64_t whole = bytesOf(operand.getType());
    bytes += whole - whole / sizeOf(versions.getSplitAxes(operand));
  }
  if (bytes > 0)
    emitWarning(op->getLoc())
        << "'" << op->getName() << "' has no sharding rule, so each device "
        << "gathers " << bytes << " bytes of its operands";
}

void Resharder::visitComputation(Operation *op) {
  if (!isa<ShardingRuleOpInterface>(op))
    warnIfGathered(op);
  ShardingRule rule = getShardingRule(op);
  Split chosen = lookahead.choose(op, rule);
  for (OpOperand &use : op->getOpOperands())
    require(use, {chosen.operandLayout(rule, use.getOperandNumber())});
  SmallVector<Attribute> shardings;
  for (OpResult result : op->getResults()) {
    if (!isTensor(result))
      continue;
    Layout layout = chosen.resultLayout(rule, result.getResultNumber());
    shardings.push_back(grid.toSharding(layout));
    versions.define(result, result, {layout}, stated(result).layout);
  }
  if (!shardings.empty() && shardings.size() == op->getNumResults())
    setShardings(op, shardings);
}

void Resharder::visitBlock(Block &block) {
  for (Operation &op : block) {
    if (isa<ConstraintOp, ReshardOp, WithMemoryKindOp>(op)) {
      visitAnnotation(&op);
    } else if (auto done = dyn_cast<CopyDoneOp>(op)) {
      auto start = done.getFuture().getDefiningOp<CopyStartOp>();
      Placement placement{stated(done).layout, start.getKind()};
      defineAsStated(done, versions.get(start.getSourceMutable(), placement),
                     placement);
    } else if (isa<BarrierOp>(op)) {
      for (auto [use, result] :
           llvm::zip(op.getOpOperands(), op.getResults())) {
        require(use, stated(result));
        defineAsStated(result, result, stated(result));
      }
    } else if (auto enter = dyn_cast<ToManualOp>(op)) {
      visitManualBoundary(enter, enter.getManual());
    } else if (auto leave = dyn_cast<FromManualOp>(op)) {
      visitManualBoundary(leave, leave.getManual());
    } else if (isControlFlow(&op)) {
      visitControlFlow(&op);
    } else if (isa<func::ReturnOp>(op)) {
      for (OpOperand &use : op.getOpOperands())
        require(use, toPlacement(entry.getResultAttrOfType<ShardingAttr>(
                                     use.getOperandNumber(), shardingAttrName),
                                 rankOf(use.get())));
    } else if (!op.hasTrait<OpTrait::IsTerminator>() && !isa<CopyStartOp>(op)) {
      visitComputation(&op);
    }
  }
}

namespace {
struct Reshard : shardfit::impl::ReshardPassBase<Reshard> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Program> program = Program::find(getOperation());
    FailureOr<Hardware> machine = loadHardwareFor(getOperation(), hardware);
    if (failed(program) || failed(machine))
      return signalPassFailure();
    if (!program->isPartitioned() &&
        failed(Resharder(*program, *machine, gathers).run()))
      signalPassFailure();
  }
};
} // namespace
