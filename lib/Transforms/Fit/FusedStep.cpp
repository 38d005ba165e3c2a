//===- FusedStep.cpp - A fused function, as the fitter sees it ------------===//

#include "shardfit/Transforms/FusedStep.h"

#include "BlockTasks.h"

#include "shardfit/Transforms/Blocks.h"
#include "shardfit/Transforms/OpPricer.h"
#include "shardfit/Transforms/Variance.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace shardfit;

class FusedStep::Builder {
public:
  Builder(FusedStep &result, const Machine &machine)
      : result(result), machine(machine), variance(result.entry, machine.grid),
        pricer(result.entry->getParentOfType<ModuleOp>(), machine.grid,
               machine.hardware) {}

  FailureOr<int> addBlock(Block &block);

private:
  FailureOr<Step::Work> describeWork(Operation *op);
  Step::Replication findReplication(Value value, int64_t bytes);

  FusedStep &result;
  const Machine &machine;
  Variance variance;
  OpPricer pricer;
};

FailureOr<Step::Work> FusedStep::Builder::describeWork(Operation *op) {
  OpCost cost = pricer.price(op);
  Step::Work work{.seconds = cost.seconds,
                  .stream = cost.stream,
                  .isTransfer = cost.isTransfer(),
                  .isOrdered = isa<ReadBackOp>(op),
                  .isCall = !isa<BarrierOp>(op)};
  if (!isControlFlow(op))
    return work;
  work.isLoop = !isa<scf::IndexSwitchOp>(op);
  work.tripCount = getTripCount(op).value_or(1);
  for (Region &region : op->getRegions()) {
    FailureOr<int> inner = addBlock(region.front());
    if (failed(inner))
      return failure();
    work.blocks.push_back(*inner);
  }
  return work;
}

Step::Replication FusedStep::Builder::findReplication(Value value,
                                                      int64_t bytes) {
  AxisList axes = variance.findCopies(value, machine.hardware.devicesPerNode);
  if (axes.empty())
    return {};
  OpCost gather =
      pricer.priceCollective(Collective::AllGather, axes, bytes / sizeOf(axes));
  result.copies[value] = axes;
  return {sizeOf(axes), gather.stream, gather.seconds};
}

static std::vector<Step::Binding> bindHomes(const BlockTasks &tasks,
                                            Operation *parent) {
  if (!isControlFlow(parent))
    return {};
  SmallVector<Value> reads = getReadTensors(parent);
  size_t inits = isa<scf::IndexSwitchOp>(parent) ? 0 : parent->getNumResults();
  DenseMap<Value, int> captured;
  for (size_t read = inits; read < reads.size(); ++read)
    captured[storageOf(reads[read])] = static_cast<int>(read);

  std::vector<Step::Binding> bindings;
  for (const BlockTasks::HomeSource &home : tasks.homes) {
    if (home.value)
      bindings.push_back(
          {.read = captured.lookup_or(home.value, TaskGraph::none)});
    else
      bindings.push_back({.write = static_cast<int>(home.result)});
  }
  return bindings;
}

FailureOr<int> FusedStep::Builder::addBlock(Block &block) {
  FailureOr<BlockTasks> tasks = BlockTasks::build(block, machine);
  if (failed(tasks))
    return failure();
  size_t index = result.blocks.size();
  result.blocks.push_back(&block);
  result.tasks.emplace_back();
  result.step.blocks.emplace_back();

  Step::Block described{.graph = tasks->graph,
                        .bindings = bindHomes(*tasks, block.getParentOp())};
  for (Operation *op : tasks->ops) {
    FailureOr<Step::Work> work = describeWork(op);
    if (failed(work))
      return failure();
    described.work.push_back(std::move(*work));
  }
  for (auto [value, space] : llvm::zip(tasks->values, tasks->graph.values))
    described.replications.push_back(findReplication(value, space.bytes));
  result.step.blocks[index] = std::move(described);
  result.tasks[index] = std::move(*tasks);
  return static_cast<int>(index);
}

FusedStep::FusedStep(func::FuncOp entry, const DeviceGrid &grid)
    : entry(entry), grid(grid) {}
FusedStep::FusedStep(FusedStep &&) noexcept = default;
FusedStep::~FusedStep() = default;

FailureOr<FusedStep> FusedStep::build(func::FuncOp entry,
                                      const Machine &machine) {
  FusedStep result(entry, machine.grid);
  if (failed(Builder(result, machine).addBlock(entry.front())))
    return failure();
  return result;
}

Fitter::Variant FusedStep::describe() const {
  llvm::SetVector<Attribute> constants;
  for (const BlockTasks &block : tasks)
    for (const BlockTasks::HomeSource &home : block.homes)
      if (auto op =
              home.value ? home.value.getDefiningOp<ConstantOp>() : nullptr)
        constants.insert(op.getValue());
  auto sizes = llvm::map_to_vector(constants, [](Attribute constant) {
    return bytesOf(cast<ElementsAttr>(constant).getType());
  });
  Fitter::Variant variant{.fixedDeviceBytes =
                              rt::layOutConstants(sizes).back()};
  for (auto [home, source] :
       llvm::zip(tasks.front().graph.homes, tasks.front().homes))
    if (!source.value || !source.value.getDefiningOp<ConstantOp>())
      (home.space.memory == Memory::Host ? variant.fixedHostBytes
                                         : variant.fixedDeviceBytes) +=
          home.space.bytes;
  return variant;
}
