//===- MeasurePlan.cpp - Reads the plan off a scheduled step --------------===//

#include "shardfit/Report/MeasurePlan.h"

#include "CountWork.h"
#include "Describe.h"

#include "shardfit/Dialect/Shardfit/Locations.h"
#include "shardfit/Transforms/Blocks.h"

using namespace mlir;
using namespace shardfit;

/// By buffer: the first op that writes it.
static DenseMap<Value, Operation *> findWriters(const StreamModel &model) {
  DenseMap<Value, Operation *> writers;
  std::function<void(const StreamProgram::Block &)> visit =
      [&](const StreamProgram::Block &block) {
        for (const StreamProgram::Op &op : block) {
          for (int buffer : op.writes)
            writers.try_emplace(model.buffers[buffer], model.ops[op.id]);
          llvm::for_each(op.blocks, visit);
        }
      };
  visit(model.schedule.program.body);
  return writers;
}

static bool isOnDevice(Value buffer) {
  return !isOnHost(rt::bufferTypeOf(buffer).getKind());
}

/// An argument, a constant, or a result with memory of its own.
static bool lastsAllStep(Value buffer) {
  auto result = buffer.getDefiningOp<rt::ResultOp>();
  return result ? !result.getReuses()
                : !buffer.getDefiningOp<rt::TemporaryOp>();
}

static std::vector<Plan::Buffer>
findLargestBuffers(const StreamModel &model,
                   const DenseMap<Value, Operation *> &writers) {
  constexpr size_t mostListed = 10;
  SmallVector<std::pair<int64_t, size_t>> live;
  for (auto [index, buffer] : llvm::enumerate(model.buffers)) {
    auto temporary = buffer.getDefiningOp<rt::TemporaryOp>();
    if (isOnDevice(buffer) &&
        (temporary ? temporary.getLiveAtPeak() : lastsAllStep(buffer)))
      live.emplace_back(-rt::bufferTypeOf(buffer).getBytes(), index);
  }
  llvm::sort(live);
  std::vector<Plan::Buffer> buffers;
  for (size_t index :
       llvm::make_second_range(ArrayRef(live).take_front(mostListed)))
    buffers.push_back(describeBuffer(model.buffers[index],
                                     writers.lookup(model.buffers[index])));
  return buffers;
}

static Profile makeProfile(const StreamModel &model, OpPricer &pricer,
                           const DenseMap<Value, Operation *> &writers,
                           double stepSeconds) {
  StepTrace trace = traceStep(model.schedule.program);
  Profile profile;
  for (const StepTrace::Span &span : trace.spans) {
    if (span.op < 0 || isa<rt::ClaimOp>(model.ops[span.op]))
      continue;
    Operation *op = model.ops[span.op];
    OpCost cost = pricer.price(op);
    bool isLoop = isControlFlow(op);
    profile.spans.push_back(
        {isLoop ? Stream::Compute : cast<rt::StreamOpInterface>(op).getStream(),
         span.start, span.finish - span.start,
         isLoop ? "the loop's other rounds" : rt::describeCall(op),
         describeLocation(op->getLoc()),
         cost.collectiveBytes + cost.hostCopyBytes});
  }
  auto add = [&](Value buffer, double from, double until) {
    if (!isOnDevice(buffer))
      return;
    profile.buffers.push_back(describeBuffer(buffer, writers.lookup(buffer)));
    profile.buffers.back().from = from;
    profile.buffers.back().until = until;
  };
  for (Value buffer : model.buffers)
    if (lastsAllStep(buffer))
      add(buffer, 0, stepSeconds);
  for (const StepTrace::Residence &one : trace.residences)
    add(model.buffers[one.buffer], one.from, one.until);
  return profile;
}

static std::string describeMesh(ModuleOp module) {
  MeshAttr mesh = getOrCreateMainMesh(module).getMesh();
  SmallVector<std::string> axes;
  for (auto [name, size] : llvm::zip(mesh.getNames(), mesh.getSizes()))
    axes.push_back(name.str() + "=" + std::to_string(size));
  return llvm::join(axes, ", ");
}

FailureOr<Plan> shardfit::measurePlan(ModuleOp module, const Hardware &hardware,
                                      bool withProfile) {
  FailureOr<func::FuncOp> step = findEntry(module);
  FailureOr<DeviceGrid> grid = DeviceGrid::build(module);
  if (failed(step) || failed(grid))
    return failure();

  Plan plan{.mesh = describeMesh(module),
            .hardware = hardware.name,
            .devices = grid->getDeviceCount()};
  rt::MemorySizes sizes = rt::measureMemory(*step);
  plan.signatureBytes = sizes.deviceSignature;
  plan.constantBytes = sizes.constants;
  plan.arenaBytes = sizes.deviceArena;
  plan.peakDeviceBytes = sizes.deviceOutsideArena() + sizes.deviceArena;
  plan.peakLiveBytes = sizes.deviceOutsideArena() + sizes.liveAtPeak;
  plan.peakHostBytes = sizes.hostSignature + sizes.hostArena;

  OpPricer pricer(module, *grid, hardware);
  countWork(*step, *grid, pricer, plan);
  StreamModel model(*step, *grid, &pricer);
  plan.prediction = simulate(model.schedule.program);
  DenseMap<Value, Operation *> writers = findWriters(model);
  plan.largestBuffers = findLargestBuffers(model, writers);
  if (withProfile)
    plan.profile =
        makeProfile(model, pricer, writers, plan.prediction.stepSeconds);
  return plan;
}
