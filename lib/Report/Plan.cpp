//===- Plan.cpp - Reads the plan off a scheduled step ---------------------===//

#include "shardfit/Report/Plan.h"

#include "CountWork.h"

#include "shardfit/Dialect/Shardfit/Locations.h"
#include "shardfit/Transforms/StreamModel.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace shardfit;

template <typename Op>
static std::string describeTensor(StringRef noun, Op op) {
  std::string name = llvm::formatv("{0} {1}", noun, op.getIndex());
  if (std::optional<StringRef> label = op.getLabel())
    name += " (" + label->str() + ")";
  return llvm::formatv("{0}, {1}", name, op.getWholeType());
}

static std::vector<Plan::Buffer> findLargestBuffers(func::FuncOp step) {
  constexpr size_t mostListed = 10;
  SmallVector<Operation *> live;
  auto bytesIn = [](Operation *op) {
    return rt::bufferTypeOf(op->getResult(0)).getBytes();
  };
  for (Operation &op : step.front()) {
    auto temporary = dyn_cast<rt::TemporaryOp>(op);
    auto result = dyn_cast<rt::ResultOp>(op);
    if ((isa<rt::ArgumentOp, rt::ConstantOp>(op) ||
         (temporary && temporary.getLiveAtPeak()) ||
         (result && !result.getReuses())) &&
        !isOnHost(rt::bufferTypeOf(op.getResult(0)).getKind()))
      live.push_back(&op);
  }
  llvm::sort(live, [&](Operation *a, Operation *b) {
    return bytesIn(a) != bytesIn(b) ? bytesIn(a) > bytesIn(b)
                                    : a->isBeforeInBlock(b);
  });

  std::vector<Plan::Buffer> buffers;
  for (Operation *op : ArrayRef(live).take_front(mostListed)) {
    std::string description = op->getName().stripDialect().str();
    if (auto argument = dyn_cast<rt::ArgumentOp>(op))
      description = describeTensor("argument", argument);
    else if (auto result = dyn_cast<rt::ResultOp>(op))
      description = describeTensor("result", result);
    buffers.push_back(
        {bytesIn(op), description, describeLocation(op->getLoc())});
  }
  return buffers;
}

/// Arguments that are not donated, though a result is just like them.
static std::vector<Plan::Suggestion> suggestDonations(func::FuncOp step) {
  DenseMap<std::pair<Type, Attribute>, int64_t> unserved;
  DenseSet<uint64_t> donated;
  for (auto result : step.getOps<rt::ResultOp>()) {
    if (std::optional<uint64_t> argument = result.getReuses())
      donated.insert(*argument);
    else if (!isOnHost(result.getType().getKind()))
      ++unserved[{result.getWholeType(), result.getSharding()}];
  }
  Plan::Suggestion suggestion;
  SmallVector<std::string> numbers;
  for (auto argument : step.getOps<rt::ArgumentOp>()) {
    if (donated.contains(argument.getIndex()) ||
        unserved[{argument.getWholeType(), argument.getSharding()}]-- <= 0)
      continue;
    if (numbers.empty())
      suggestion.location = describeLocation(argument.getLoc());
    numbers.push_back(std::to_string(argument.getIndex()));
    suggestion.savedBytes += argument.getType().getBytes();
  }
  if (suggestion.savedBytes == 0)
    return {};
  suggestion.text =
      (numbers.size() == 1 ? "donate argument " : "donate arguments ") +
      llvm::join(numbers, ", ") + ", unless needed after the step";
  return {suggestion};
}

static std::string describeMesh(ModuleOp module) {
  MeshAttr mesh = getOrCreateMainMesh(module).getMesh();
  SmallVector<std::string> axes;
  for (auto [name, size] : llvm::zip(mesh.getNames(), mesh.getSizes()))
    axes.push_back(name.str() + "=" + std::to_string(size));
  return llvm::join(axes, ", ");
}

FailureOr<Plan> shardfit::measurePlan(ModuleOp module, const Hardware &hardware,
                                      int64_t budgetBytes) {
  FailureOr<func::FuncOp> step = findEntry(module);
  FailureOr<DeviceGrid> grid = DeviceGrid::build(module);
  if (failed(step) || failed(grid))
    return failure();

  Plan plan{describeMesh(module), hardware.name, grid->getDeviceCount(),
            budgetBytes};
  rt::MemorySizes sizes = rt::measureMemory(*step);
  plan.signatureBytes = sizes.deviceSignature;
  plan.constantBytes = sizes.constants;
  plan.arenaBytes = sizes.deviceArena;
  plan.peakDeviceBytes = sizes.deviceOutsideArena() + sizes.deviceArena;
  plan.peakLiveBytes = sizes.deviceOutsideArena() + sizes.liveAtPeak;
  plan.peakHostBytes = sizes.hostSignature + sizes.hostArena;

  OpPricer pricer(module, *grid, hardware);
  countWork(*step, *grid, pricer, plan);
  plan.prediction = simulate(StreamModel(*step, &pricer).schedule.program);
  plan.largestBuffers = findLargestBuffers(*step);
  plan.suggestions = suggestDonations(*step);
  return plan;
}
