//===- StreamModel.cpp - A step as the solvers see it ---------------------===//

#include "shardfit/Transforms/StreamModel.h"

#include "shardfit/Transforms/Blocks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace shardfit;

std::optional<int64_t> shardfit::getTripCount(Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<APInt> trips =
      counted ? counted.getStaticTripCount() : std::nullopt;
  return trips ? trips->trySExtValue() : std::nullopt;
}

namespace {
class ModelBuilder {
public:
  ModelBuilder(StreamModel &model, OpPricer *pricer)
      : model(model), pricer(pricer) {}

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
         temporary != nullptr, rt::alignmentFor(type.getBytes())});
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

  StreamProgram::Op buildOp(Operation *op) {
    StreamProgram::Op result{.id = static_cast<int>(model.ops.size())};
    model.ops.push_back(op);
    if (isControlFlow(op)) {
      result.isOrdered = true;
      result.isLoop = !isa<scf::IndexSwitchOp>(op);
      result.tripCount = getTripCount(op).value_or(1);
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
    result.isTransfer = cost.isCollective || cost.hostCopyBytes > 0;
    // Every rank runs this one schedule, so collectives agree in any order. A
    // read-back stays put, because host scalars are not buffers.
    result.isOrdered = isa<rt::ReadBackOp>(op);
    return result;
  }

  StreamModel &model;
  OpPricer *pricer;
  DenseMap<Value, int> indices;
};
} // namespace

StreamModel::StreamModel(func::FuncOp step, OpPricer *pricer) {
  schedule.program.body = ModelBuilder(*this, pricer).build(step.front());
  rt::MemorySizes sizes = rt::measureMemory(step);
  schedule.deviceArenaBytes = sizes.deviceArena;
  schedule.hostArenaBytes = sizes.hostArena;
}
