//===- Schedule.cpp - Assigns streams, events and arena offsets -----------===//

#include "../PassSupport.h"

#include "shardfit/Transforms/StreamModel.h"

namespace shardfit {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

static Stream chooseStream(Operation *op, OpPricer &pricer, bool overlap) {
  Stream stream = pricer.price(op).stream;
  return overlap || stream == Stream::Host ? stream : Stream::Compute;
}

static void applyBlock(Block &block, const StreamProgram::Block &scheduled,
                       const StreamModel &model) {
  SmallVector<Operation *> order;
  for (Operation &op : block)
    if (isa<rt::ArgumentOp, rt::ResultOp, rt::ConstantOp, rt::TemporaryOp>(op))
      order.push_back(&op);

  OpBuilder builder = OpBuilder::atBlockTerminator(&block);
  for (const StreamProgram::Op &entry : scheduled) {
    Operation *op =
        entry.id == StreamProgram::syncOnly ? nullptr : model.ops[entry.id];
    Location loc = op ? op->getLoc() : block.back().getLoc();
    for (int event : entry.waits)
      order.push_back(rt::WaitOp::create(builder, loc, event, entry.stream));
    if (op)
      order.push_back(op);
    if (entry.record >= 0)
      order.push_back(
          rt::RecordOp::create(builder, loc, entry.record, entry.stream));
    for (auto [i, inner] : llvm::enumerate(entry.blocks))
      applyBlock(op->getRegion(i).front(), inner, model);
  }
  reorderBlock(block, order);
}

static void apply(func::FuncOp step, const Schedule &schedule,
                  const StreamModel &model) {
  for (auto temporary : step.getOps<rt::TemporaryOp>()) {
    temporary.setOffset(0);
    temporary.setLiveAtPeak(false);
  }
  for (auto [buffer, offset] : llvm::zip(model.buffers, schedule.offsets))
    if (auto temporary = buffer.getDefiningOp<rt::TemporaryOp>())
      temporary.setOffset(offset);
  for (int buffer : schedule.liveAtPeak)
    model.buffers[buffer].getDefiningOp<rt::TemporaryOp>().setLiveAtPeak(true);
  applyBlock(step.front(), schedule.program.body, model);
}

namespace {
struct SchedulePass : shardfit::impl::SchedulePassBase<SchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Program> program = Program::find(getOperation());
    FailureOr<Hardware> machine = loadHardwareFor(getOperation(), hardware);
    if (failed(program) || failed(machine))
      return signalPassFailure();
    func::FuncOp step = program->entry;
    OpPricer pricer(getOperation(), program->grid, *machine);
    step.walk([&](Operation *op) {
      if (auto work = dyn_cast<rt::StreamOpInterface>(op))
        work.setStream(chooseStream(op, pricer, overlap));
      else if (isa<rt::RecordOp, rt::WaitOp>(op) ||
               (isa<rt::TemporaryOp>(op) && op->use_empty()))
        op->erase();
    });

    ScheduleOptions options;
    int64_t budget = memoryBudget < 0 ? machine->defaultBudget() : memoryBudget;
    if (auto fitted = step->getAttrOfType<IntegerAttr>(liveLimitAttrName))
      options = {.deviceArenaLimit = fitted.getInt(), .isFrugal = false};
    else if (overlap)
      options.deviceArenaLimit = std::max<int64_t>(
          budget - rt::measureMemory(step).deviceOutsideArena(), 0);
    StreamModel model(step, program->grid, &pricer);
    Schedule planned = schedule(model.schedule.program, options);
    // Once the ops have moved, the IR no longer shows which write a read meant.
    if (std::optional<Violation> violation =
            verifyDependences(model.schedule.program, planned.program)) {
      model.report(step, *violation);
      return signalPassFailure();
    }
    apply(step, planned, model);
  }
};
} // namespace
