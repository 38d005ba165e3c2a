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
findLargestBuffers(const StreamModel &model, const DeviceGrid &grid,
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
    buffers.push_back(describeBuffer(
        model.buffers[index], writers.lookup(model.buffers[index]), grid));
  return buffers;
}

/// The rounds that are not shown get one span on each stream, as long as that
/// stream is busy in them.
static void addOtherRounds(Operation *loop, const StepTrace::Span &rest,
                           OpPricer &pricer, Profile &profile) {
  std::array<Profile::Span, streamCount> spans;
  std::function<void(Operation *, int64_t)> add = [&](Operation *op,
                                                      int64_t runs) {
    for (Region &region : op->getRegions())
      for (Operation &inner : region.front())
        add(&inner, runs * getTripCount(&inner).value_or(1));
    if (auto work = dyn_cast<rt::StreamOpInterface>(op)) {
      OpCost cost = pricer.price(op);
      Profile::Span &span = spans[static_cast<size_t>(work.getStream())];
      span.stream = work.getStream();
      span.seconds += static_cast<double>(runs) * cost.seconds;
      span.bytes += runs * (cost.collectiveBytes + cost.hostCopyBytes);
    }
  };
  int64_t rounds = getTripCount(loop).value_or(1) - StepTrace::shownRounds;
  add(loop, rounds);
  for (Profile::Span &span : spans) {
    if (span.seconds <= 0)
      continue;
    span.start = rest.start;
    span.seconds = std::min(span.seconds, rest.finish - rest.start);
    span.name =
        "the loop's other " + std::to_string(rounds) + " rounds, together";
    span.location = describeLocation(loop->getLoc());
    profile.spans.push_back(std::move(span));
  }
}

static Profile makeProfile(const StreamModel &model, const DeviceGrid &grid,
                           OpPricer &pricer,
                           const DenseMap<Value, Operation *> &writers,
                           double stepSeconds) {
  StepTrace trace = traceStep(model.schedule.program);
  Profile profile;
  for (const StepTrace::Span &span : trace.spans) {
    if (span.op < 0 || isa<rt::ClaimOp>(model.ops[span.op]))
      continue;
    Operation *op = model.ops[span.op];
    if (isControlFlow(op)) {
      addOtherRounds(op, span, pricer, profile);
      continue;
    }
    OpCost cost = pricer.price(op);
    profile.spans.push_back({cast<rt::StreamOpInterface>(op).getStream(),
                             span.start, span.finish - span.start,
                             rt::describeCall(op),
                             describeLocation(op->getLoc()),
                             cost.collectiveBytes + cost.hostCopyBytes});
  }
  auto add = [&](Value buffer, double from, double until) {
    if (!isOnDevice(buffer))
      return;
    profile.buffers.push_back(
        describeBuffer(buffer, writers.lookup(buffer), grid));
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
  plan.largestBuffers = findLargestBuffers(model, *grid, writers);
  if (withProfile)
    plan.profile =
        makeProfile(model, *grid, pricer, writers, plan.prediction.stepSeconds);
  return plan;
}
