//===- Propagate.cpp - Gives every tensor a sharding ----------------------===//

#include "../PassSupport.h"
#include "FactorGraph.h"
#include "MemoryKinds.h"

#include "shardfit/Dialect/Shardfit/Locations.h"

namespace shardfit {
#define GEN_PASS_DEF_PROPAGATEPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

/// A shared constant would tie together users that have nothing else in common.
static void splitGenerators(func::FuncOp entry) {
  SmallVector<Operation *> shared;
  entry.getBody().walk([&](Operation *op) {
    if (op->getNumResults() == 1 && !op->hasOneUse() && isGenerator(op))
      shared.push_back(op);
  });
  for (Operation *op : shared) {
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
      use.set(OpBuilder(use.getOwner()).clone(*op)->getResult(0));
    op->erase();
  }
}

/// The small tensors that depend on no argument, and that a broadcast spreads.
/// They are best made whole on every device: each user can then take its own
/// part, in any layout, with no transfer.
static DenseSet<Value> findSmallTables(func::FuncOp entry) {
  constexpr int64_t mostBytes = 1 << 16;
  DenseSet<Value> constants, tables;
  SmallVector<Value> worklist;
  entry.walk([&](FusibleOpInterface op) {
    bool isConstant = true;
    for (OpOperand &use : op->getOpOperands()) {
      if (!constants.contains(use.get()))
        isConstant = false;
      else if (op.getAccess(use.getOperandNumber()) == Access::Repeated)
        worklist.push_back(use.get());
    }
    for (Value result : op->getResults())
      if (isConstant && bytesOf(result.getType()) <= mostBytes)
        constants.insert(result);
  });
  while (!worklist.empty())
    if (Value value = worklist.pop_back_val(); tables.insert(value).second)
      llvm::append_range(worklist, value.getDefiningOp()->getOperands());
  return tables;
}

namespace {
class Propagator {
public:
  explicit Propagator(Program &program)
      : entry(program.entry), grid(program.grid) {}

  void run() {
    splitGenerators(entry);
    smallTables = findSmallTables(entry);
    for (Value argument : entry.getArguments())
      addValue(argument);
    addBlock(entry.front());
    graph.propagate();
    writeBack();
    entry.walk([](ShardAlikeOp op) { op.erase(); });
  }

private:
  int addTensor(Type type, ShardingAttr sharding, const Twine &name,
                Location loc);

  int addValue(Value value);
  void writeOrigins(Operation *op);
  void addBlock(Block &block);
  void addControlFlow(Operation *op);
  void addOp(Operation *op);
  void writeBack();

  func::FuncOp entry;
  DeviceGrid &grid;
  FactorGraph graph;
  DenseMap<Value, int> tensors;
  SmallVector<int> results;
  SmallVector<Operation *> ops;
  SmallVector<Attribute> annotations;
  DenseSet<Value> smallTables;
  DenseMap<std::pair<uint64_t, ArrayRef<int64_t>>, int> alike;
  bool hasWarnedOfMesh = false;
};
} // namespace

int Propagator::addValue(Value value) {
  ShardingAttr sharding = getSharding(value);
  if (!sharding && smallTables.contains(value))
    return tensors[value] = graph.addTensor(
               {.shape = shapeOf(value),
                .closed = SmallVector<bool>(rankOf(value), true)});
  std::string name = sharding ? nameAnnotation(value) : "";
  return tensors[value] =
             addTensor(value.getType(), sharding, name, value.getLoc());
}

int Propagator::addTensor(Type type, ShardingAttr sharding, const Twine &name,
                          Location loc) {
  FactorGraph::Tensor tensor;
  if (auto shaped = dyn_cast<RankedTensorType>(type))
    tensor.shape = shaped.getShape();
  if (sharding) {
    if (!grid.isExact(sharding) && !std::exchange(hasWarnedOfMesh, true))
      emitWarning(loc) << "the axes of " << sharding
                       << " are no parts of those used "
                       << "before; its shards keep their shapes, but may lie "
                          "on other devices";
    tensor.origins.assign(tensor.shape.size(),
                          static_cast<int>(annotations.size()));
    annotations.push_back(
        NameLoc::get(StringAttr::get(loc.getContext(), name), loc));
    tensor.layout = grid.toLayout(sharding);
    tensor.replicated =
        grid.toAxes(sharding.getMesh(), sharding.getReplicated());
    for (DimShardingAttr dim : sharding.getDims()) {
      tensor.closed.push_back(!dim.getOpen());
      tensor.priorities.push_back(dim.getPriority());
    }
  }
  return graph.addTensor(std::move(tensor));
}

void Propagator::addControlFlow(Operation *op) {
  SmallVector<CarriedValue> all = getCarriedValues(op);
  for (const CarriedValue &carried : all) {
    int shared = addValue(carried.result);
    for (Value argument : carried.arguments)
      tensors[argument] = shared;
    if (carried.init)
      graph.addIdentity(tensors.at(carried.init->get()), shared);
  }
  if (auto loop = dyn_cast<scf::ForOp>(op))
    addValue(loop.getInductionVar());
  for (Region &region : op->getRegions())
    addBlock(region.front());
  for (const CarriedValue &carried : all)
    for (OpOperand *yield : carried.yields)
      graph.addIdentity(tensors.at(yield->get()), tensors.at(carried.result));
}

void Propagator::addOp(Operation *op) {
  SmallVector<int> members;
  for (Value operand : op->getOperands())
    members.push_back(tensors.at(operand));
  for (Value result : op->getResults())
    members.push_back(addValue(result));

  if (isa<ConstraintOp, WithMemoryKindOp, BarrierOp>(op)) {
    for (unsigned i = 0, count = op->getNumResults(); i < count; ++i)
      graph.addIdentity(members[i], members[count + i]);
  } else if (auto group = dyn_cast<ShardAlikeOp>(op)) {
    auto [first, isFirst] = alike.try_emplace(
        {group.getGroup(), shapeOf(group.getSource())}, members[0]);
    if (!isFirst)
      graph.addIdentity(first->second, members[0]);
  } else if (isa<func::ReturnOp>(op)) {
    for (auto [i, type] : llvm::enumerate(op->getOperandTypes())) {
      results.push_back(addTensor(
          type, entry.getResultAttrOfType<ShardingAttr>(i, shardingAttrName),
          "result " + Twine(i), entry.getLoc()));
      graph.addIdentity(members[i], results.back());
    }
  } else if (auto withRule = dyn_cast<ShardingRuleOpInterface>(op)) {
    graph.addRule(withRule.getShardingRule(), members);
  }
}

void Propagator::addBlock(Block &block) {
  for (Operation &op : block) {
    if (isControlFlow(&op))
      addControlFlow(&op);
    else
      addOp(&op);
    if (op.getNumResults() > 0 && llvm::all_of(op.getResults(), isTensor))
      ops.push_back(&op);
  }
}

void Propagator::writeOrigins(Operation *op) {
  llvm::SmallSetVector<Attribute, 4> origins;
  for (Value result : op->getResults()) {
    const FactorGraph::Tensor &tensor = graph.getTensor(tensors.at(result));
    for (auto [axes, origin] : llvm::zip(tensor.layout.dims, tensor.origins))
      if (!axes.empty() && origin >= 0)
        origins.insert(annotations[origin]);
  }
  if (!origins.empty())
    op->setDiscardableAttr(
        originsAttrName,
        ArrayAttr::get(op->getContext(), origins.getArrayRef()));
}

void Propagator::writeBack() {
  DenseMap<Value, MemoryKind> kinds = findHostValues(entry, [&](Value value) {
    return graph.getTensor(tensors.at(value)).layout.dims.front().empty();
  });
  auto shardingOf = [&](Value value) -> Attribute {
    return grid.toSharding(graph.getTensor(tensors.at(value)).layout,
                           kinds.lookup(value));
  };
  for (Operation *op : ops) {
    setShardings(op, llvm::map_to_vector(op->getResults(), shardingOf));
    writeOrigins(op);
  }

  SmallVector<Attribute> arguments, returned;
  for (BlockArgument argument : entry.getArguments())
    arguments.push_back(shardingOf(argument));
  for (auto [i, tensor] : llvm::enumerate(results)) {
    auto stated = entry.getResultAttrOfType<ShardingAttr>(i, shardingAttrName);
    returned.push_back(grid.toSharding(graph.getTensor(tensor).layout,
                                       stated ? stated.getKindOrDevice()
                                              : MemoryKind::Device));
  }
  setSignatureAttrs(entry, shardingAttrName, arguments, returned);
}

namespace {
struct Propagate : shardfit::impl::PropagatePassBase<Propagate> {
  void runOnOperation() override {
    FailureOr<Program> program = Program::find(getOperation());
    if (failed(program))
      return signalPassFailure();
    if (!program->isPartitioned())
      Propagator(*program).run();
  }
};
} // namespace
