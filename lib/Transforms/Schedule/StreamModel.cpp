//===- StreamModel.cpp - A step as the solvers see it ---------------------===//

#include "shardfit/Transforms/StreamModel.h"

#include "shardfit/Support/Alignment.h"
#include "shardfit/Transforms/Blocks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace shardfit;

static bool isReadBack(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  return op && scalar.getType().isIntOrIndex() &&
         (isa<rt::ReadBackOp>(op) ||
          llvm::any_of(op->getOperands(), isReadBack));
}

namespace {
class ModelBuilder {
public:
  ModelBuilder(StreamModel &model, const DeviceGrid &grid, OpPricer *pricer)
      : model(model), grid(grid), pricer(pricer) {}

  StreamProgram::Block build(Block &block) {
    StreamProgram::Block ops;
    for (Operation &op : block) {
      if (op.getNumResults() == 1 &&
          isa<rt::BufferType>(op.getResultTypes()[0]))
        addBuffer(op.getResult(0));
      else if (isa<rt::RecordOp, rt::WaitOp>(op))
        ops.push_back(buildSync(&op));
      else if (isa<rt::StreamOpInterface>(op) || isControlFlow(&op))
        ops.push_back(buildOp(&op));
    }
    return ops;
  }

private:
  void addBuffer(Value buffer) {
    rt::BufferType type = rt::bufferTypeOf(buffer);
    // An empty buffer can be in nobody's way.
    if (type.getBytes() == 0)
      return;
    auto temporary = buffer.getDefiningOp<rt::TemporaryOp>();
    indices[buffer] = static_cast<int>(model.buffers.size());
    model.buffers.push_back(buffer);
    model.schedule.program.buffers.push_back(
        {type.getBytes(),
         isOnHost(type.getKind()) ? Memory::Host : Memory::Device,
         temporary != nullptr, alignmentFor(type.getBytes())});
    model.schedule.offsets.push_back(
        temporary ? static_cast<int64_t>(temporary.getOffset().value_or(0))
                  : 0);
  }

  StreamProgram::Op buildSync(Operation *op) {
    StreamProgram::Op sync{.id = StreamProgram::syncOnly};
    int event = 0;
    if (auto record = dyn_cast<rt::RecordOp>(op)) {
      sync.stream = record.getStream();
      sync.record = event = static_cast<int>(record.getEvent());
    } else {
      auto wait = cast<rt::WaitOp>(op);
      sync.stream = wait.getStream();
      sync.waits = {event = static_cast<int>(wait.getEvent())};
    }
    model.schedule.eventCount = std::max(model.schedule.eventCount, event + 1);
    return sync;
  }

  std::optional<StreamProgram::Signature> describeCollective(Operation *op) {
    AxisList axes;
    if (auto exchange = dyn_cast<rt::ExchangeOp>(op))
      axes = measureExchange(toExchange(exchange, grid)).axes;
    else if (auto group = op->getAttrOfType<GroupAttr>("group"))
      axes = grid.toAxes(group);
    else
      return std::nullopt;
    int kind = kinds.try_emplace(op->getName(), kinds.size()).first->second;
    return {{kind, grid.toMask(axes),
             rt::bufferTypeOf(op->getOperand(0)).getBytes()}};
  }

  StreamProgram::Op buildOp(Operation *op) {
    StreamProgram::Op result{.id = static_cast<int>(model.ops.size())};
    model.ops.push_back(op);
    if (isControlFlow(op)) {
      result.isOrdered = true;
      result.isLoop = !isa<scf::IndexSwitchOp>(op);
      result.tripCount = getTripCount(op).value_or(1);
      if (auto group = op->getAttrOfType<GroupAttr>(divergentAttrName))
        result.divergentDigits = grid.toMask(grid.toAxes(group));
      for (Region &region : op->getRegions())
        result.blocks.push_back(build(region.front()));
      return result;
    }

    result.stream = cast<rt::StreamOpInterface>(op).getStream();
    SmallVector<MemoryEffects::EffectInstance> effects;
    cast<MemoryEffectOpInterface>(op).getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (auto index = indices.find(effect.getValue()); index != indices.end())
        (isa<MemoryEffects::Read>(effect.getEffect()) ? result.reads
                                                      : result.writes)
            .push_back(index->second);
    OpCost cost = pricer ? pricer->price(op) : OpCost();
    result.seconds = cost.seconds;
    result.isTransfer = cost.isTransfer();
    result.collective = describeCollective(op);
    // Every rank runs this one schedule, so collectives agree in any order. A
    // read-back and what uses it keep their order: host scalars are not
    // buffers.
    result.isOrdered =
        isa<rt::ReadBackOp>(op) || llvm::any_of(op->getOperands(), isReadBack);
    return result;
  }

  StreamModel &model;
  const DeviceGrid &grid;
  OpPricer *pricer;
  DenseMap<Value, int> indices;
  DenseMap<OperationName, int> kinds;
};
} // namespace

StreamModel::StreamModel(func::FuncOp step, const DeviceGrid &grid,
                         OpPricer *pricer) {
  schedule.program.body = ModelBuilder(*this, grid, pricer).build(step.front());
  rt::MemorySizes sizes = rt::measureMemory(step);
  schedule.deviceArenaBytes = sizes.deviceArena;
  schedule.hostArenaBytes = sizes.hostArena;
}

void StreamModel::report(func::FuncOp step, const Violation &violation) const {
  if (violation.kind == Violation::Kind::DivergentCollective) {
    Operation *around = ops[violation.firstOp],
              *inner = ops[violation.secondOp];
    std::string axes;
    llvm::raw_string_ostream os(axes);
    printAxes(os,
              around->getAttrOfType<GroupAttr>(divergentAttrName).getAxes());
    InFlightDiagnostic error =
        emitError(inner->getLoc())
        << "this " << rt::describeCall(inner) << " could hang: the devices "
        << "along " << axes
        << " may differ in whether, or how often, they run it";
    error.attachNote(around->getLoc())
        << "it is in this "
        << (isa<scf::IndexSwitchOp>(around) ? "branch" : "loop")
        << "; reduce the condition over those axes first, or move it out";
    return;
  }
  InFlightDiagnostic error = emitError(step.getLoc())
                             << "the schedule is unsafe: "
                             << describe(violation);
  for (int id : {violation.firstOp, violation.secondOp})
    if (id >= 0)
      error.attachNote(ops[id]->getLoc())
          << "op " << id << " is this '" << ops[id]->getName() << "'";
  for (int index : llvm::SmallSetVector<int, 2>(
           llvm::from_range,
           ArrayRef{violation.firstBuffer, violation.secondBuffer}))
    if (index >= 0)
      error.attachNote(buffers[index].getLoc())
          << "buffer " << index << " is this one";
}
