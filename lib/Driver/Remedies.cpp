//===- Remedies.cpp - What the user could change to save memory -----------===//

#include "Remedies.h"

#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Dialect/Shardfit/Locations.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace shardfit;

/// Arguments below this share of the largest are not worth naming.
static constexpr int64_t negligibleDivisor = 256;
static constexpr size_t mostAxes = 2;

namespace {
/// A new layout and kind for an argument, and for the result that follows it.
struct Change {
  unsigned argument = 0;
  int64_t result = -1;
  Layout layout;
  MemoryKind kind = MemoryKind::Device;
};

/// The signature of a scheduled step.
struct Signature {
  explicit Signature(func::FuncOp step);

  /// On the device, and not negligible.
  SmallVector<rt::ArgumentOp> arguments;
  /// By argument: the result that it is donated to, or else one just like it.
  DenseMap<unsigned, unsigned> results;
  DenseSet<unsigned> donated;
};
} // namespace

Signature::Signature(func::FuncOp step) {
  DenseMap<std::pair<Type, Attribute>, SmallVector<unsigned>> unserved;
  SmallVector<rt::ResultOp> all(step.getOps<rt::ResultOp>());
  for (rt::ResultOp result : llvm::reverse(all)) {
    if (std::optional<uint64_t> argument = result.getReuses()) {
      donated.insert(*argument);
      results[*argument] = result.getIndex();
    } else {
      unserved[{result.getWholeType(), result.getSharding()}].push_back(
          result.getIndex());
    }
  }
  int64_t largest = 0;
  for (auto argument : step.getOps<rt::ArgumentOp>()) {
    if (isOnHost(argument.getType().getKind()))
      continue;
    arguments.push_back(argument);
    largest = std::max(largest, argument.getType().getBytes());
    SmallVector<unsigned> &alike =
        unserved[{argument.getWholeType(), argument.getSharding()}];
    if (!donated.contains(argument.getIndex()) && !alike.empty())
      results[argument.getIndex()] = alike.pop_back_val();
  }
  llvm::erase_if(arguments, [&](rt::ArgumentOp argument) {
    return argument.getType().getBytes() <= largest / negligibleDivisor;
  });
}

/// `argument 2 (w)`, or `arguments 0-3, 7 (w, b, ...)`.
static std::string nameArguments(ArrayRef<rt::ArgumentOp> arguments) {
  constexpr size_t mostRuns = 4, mostLabels = 2;
  SmallVector<std::pair<uint64_t, uint64_t>> runs;
  llvm::SetVector<StringRef> labels;
  for (rt::ArgumentOp argument : arguments) {
    if (runs.empty() || runs.back().second + 1 != argument.getIndex())
      runs.emplace_back(argument.getIndex(), 0);
    runs.back().second = argument.getIndex();
    if (std::optional<StringRef> label = argument.getLabel())
      labels.insert(arguments.size() == 1 ? *label : label->split('[').first);
  }
  SmallVector<std::string> numbers;
  for (auto [first, last] : ArrayRef(runs).take_front(mostRuns))
    numbers.push_back(std::to_string(first) +
                      (first == last ? "" : "-" + std::to_string(last)));
  std::string text = (arguments.size() == 1 ? "argument " : "arguments ") +
                     llvm::join(numbers, ", ");
  if (runs.size() > mostRuns)
    text += llvm::formatv(", ... ({0} in all)", arguments.size());
  if (!labels.empty())
    text += " (" +
            llvm::join(labels.getArrayRef().take_front(mostLabels), ", ") +
            (labels.size() > mostLabels ? ", ...)" : ")");
  return text;
}

Proposal shardfit::proposeDonation(func::FuncOp step) {
  Signature signature(step);
  SmallVector<rt::ArgumentOp> donors;
  SmallVector<std::pair<unsigned, unsigned>> pairs;
  Plan::Remedy remedy{.isEstimate = true,
                      .caveat = "they cannot be used after the step"};
  for (rt::ArgumentOp argument : signature.arguments) {
    auto result = signature.results.find(argument.getIndex());
    if (result == signature.results.end() ||
        signature.donated.contains(result->first))
      continue;
    donors.push_back(argument);
    pairs.emplace_back(result->first, result->second);
    remedy.savedBytes += argument.getType().getBytes();
  }
  if (donors.empty())
    return {};
  remedy.text = "donate " + nameArguments(donors);
  remedy.location = describeLocation(donors.front().getLoc());
  return {remedy, [pairs](func::FuncOp entry, CompileOptions &) {
            for (auto [argument, result] : pairs)
              entry.setArgAttr(argument, donatedToAttrName,
                               Builder(entry).getI64IntegerAttr(result));
            return success();
          }};
}

static Proposal proposeChanges(ArrayRef<rt::ArgumentOp> arguments,
                               std::vector<Change> changes, StringRef verb,
                               const Twine &how, StringRef caveat) {
  auto edit = [changes = std::move(changes)](func::FuncOp entry,
                                             CompileOptions &) {
    FailureOr<DeviceGrid> grid =
        DeviceGrid::build(entry->getParentOfType<ModuleOp>());
    if (failed(grid) || entry->hasAttr(partitionedAttrName))
      return failure();
    for (const Change &change : changes) {
      ShardingAttr sharding = grid->toSharding(change.layout, change.kind);
      entry.setArgAttr(change.argument, shardingAttrName, sharding);
      if (change.result >= 0)
        entry.setResultAttr(change.result, shardingAttrName, sharding);
    }
    return success();
  };
  return {{.text = (verb + " " + nameArguments(arguments) + " " + how).str(),
           .location = describeLocation(arguments.front()->getLoc()),
           .caveat = caveat.str()},
          std::move(edit)};
}

static Change keepAsItIs(rt::ArgumentOp argument, const Signature &signature,
                         const DeviceGrid &grid) {
  auto result = signature.results.find(argument.getIndex());
  return {static_cast<unsigned>(argument.getIndex()),
          result == signature.results.end() ? -1 : int64_t{result->second},
          grid.toLayout(argument.getSharding())};
}

/// State that only its own update reads, as an optimizer's is.
static bool isOnlyUpdated(rt::ArgumentOp argument) {
  return llvm::all_of(argument->getUsers(), [](Operation *user) {
    auto launch = dyn_cast<rt::LaunchOp>(user);
    return launch &&
           !launch.getWrites().front().getDefiningOp<rt::TemporaryOp>();
  });
}

static void proposeHost(const Signature &signature, const DeviceGrid &grid,
                        std::vector<Proposal> &proposals) {
  SmallVector<rt::ArgumentOp> state;
  llvm::copy_if(signature.arguments, std::back_inserter(state), isOnlyUpdated);
  if (state.size() == signature.arguments.size())
    state.clear();
  for (ArrayRef<rt::ArgumentOp> moved :
       {ArrayRef(state), ArrayRef(signature.arguments)}) {
    if (moved.empty())
      continue;
    std::vector<Change> changes;
    for (rt::ArgumentOp argument : moved) {
      changes.push_back(keepAsItIs(argument, signature, grid));
      changes.back().kind = MemoryKind::PinnedHost;
    }
    proposals.push_back(proposeChanges(
        moved, std::move(changes), "keep", "in pinned_host",
        "they cross the host link in every step, and so do their results"));
  }
}

static void proposeSharding(const Signature &signature, const DeviceGrid &grid,
                            FlatSymbolRefAttr mesh, StringAttr axis,
                            std::vector<Proposal> &proposals) {
  AxisList digits =
      grid.toAxes(mesh, AxisRefAttr::get(axis.getContext(), axis, 1, 0));
  SmallVector<rt::ArgumentOp> sharded;
  std::vector<Change> changes;
  for (rt::ArgumentOp argument : signature.arguments) {
    Change change = keepAsItIs(argument, signature, grid);
    Shape local =
        localShape(cast<ShapedType>(argument.getWholeType()).getShape().vec(),
                   change.layout);
    auto longest = llvm::max_element(local);
    if (longest == local.end() || *longest < sizeOf(digits) ||
        llvm::any_of(digits, [&](Axis d) { return change.layout.uses(d); }))
      continue;
    llvm::append_range(change.layout.dims[longest - local.begin()], digits);
    sharded.push_back(argument);
    changes.push_back(std::move(change));
  }
  if (!sharded.empty())
    proposals.push_back(proposeChanges(
        sharded, std::move(changes), "shard",
        "over " + axis.getValue() + ", along the longest dimension",
        "the caller must hold them that way, and their results too"));
}

/// JAX takes no argument whose dimension an axis does not divide.
static bool canDouble(func::FuncOp step, StringAttr axis,
                      const DeviceGrid &grid) {
  for (auto argument : step.getOps<rt::ArgumentOp>()) {
    ShardingAttr sharding = argument.getSharding();
    Shape local =
        localShape(cast<ShapedType>(argument.getWholeType()).getShape().vec(),
                   grid.toLayout(sharding));
    for (auto [dim, extent] : llvm::zip(sharding.getDims(), local))
      for (AxisRefAttr ref : dim.getAxes())
        if (ref.getName() == axis && extent % 2 != 0)
          return false;
  }
  return true;
}

/// Manual regions, sub-axes and other meshes all depend on the sizes.
static LogicalResult doubleAxis(func::FuncOp entry, size_t axis) {
  auto module = entry->getParentOfType<ModuleOp>();
  MeshOp op = getOrCreateMainMesh(module);
  MeshAttr mesh = op.getMesh();
  bool isManual = entry.walk([](ToManualOp) { return WalkResult::interrupt(); })
                      .wasInterrupted();
  if (isManual || entry->hasAttr(partitionedAttrName) ||
      !mesh.getDeviceIds().empty() ||
      mesh.getDeviceCount() * 2 > maxDeviceCount)
    return failure();
  SmallVector<int64_t> sizes(mesh.getSizes());
  sizes[axis] *= 2;
  op.setMeshAttr(MeshAttr::get(mesh.getContext(), mesh.getNames(), sizes, {}));
  return success();
}

/// These change what the program computes, which only its author can do.
static void proposeEstimates(const Plan &plan,
                             std::vector<Proposal> &proposals) {
  int64_t wideBytes = 0, temporaryBytes = 0;
  for (const Plan::Buffer &buffer : plan.largestBuffers) {
    if (!buffer.name.empty() || buffer.shape.empty())
      continue;
    temporaryBytes += buffer.bytes;
    StringRef shape = buffer.shape;
    wideBytes +=
        shape.ends_with("f32>") || shape.ends_with("f64>") ? buffer.bytes : 0;
  }
  double step = plan.prediction.stepSeconds;
  proposals.push_back(
      {{.text = "halve the batch",
        .savedBytes = plan.arenaBytes / 2,
        .addedSeconds = -step / 2,
        .changesResults = true,
        .isEstimate = true,
        .caveat =
            "twice as many steps; takes all temporaries to grow with it"}});
  double wideShare = temporaryBytes == 0
                         ? 0.5
                         : static_cast<double>(wideBytes) /
                               static_cast<double>(temporaryBytes);
  proposals.push_back(
      {{.text = "compute in a type half as wide, such as bf16 for f32",
        .savedBytes = static_cast<int64_t>(
            wideShare * static_cast<double>(plan.arenaBytes) / 2),
        .addedSeconds = -wideShare * step / 2,
        .changesResults = true,
        .isEstimate = true,
        .caveat = "less precision; sums and softmax may need the wide type"}});
}

std::vector<Proposal> shardfit::proposeRemedies(func::FuncOp step,
                                                const Plan &plan) {
  auto module = step->getParentOfType<ModuleOp>();
  std::vector<Proposal> proposals;
  FailureOr<DeviceGrid> grid = DeviceGrid::build(module);
  if (failed(grid))
    return proposals;
  if (Proposal donation = proposeDonation(step); donation.edit)
    proposals.push_back(std::move(donation));
  Signature signature(step);
  proposeHost(signature, *grid, proposals);

  MeshOp mesh = getOrCreateMainMesh(module);
  for (auto [index, axis] :
       llvm::enumerate(mesh.getMesh().getNames().take_front(mostAxes))) {
    int64_t size = mesh.getMesh().getSizes()[index];
    if (size > 1)
      proposeSharding(signature, *grid,
                      FlatSymbolRefAttr::get(mesh.getSymNameAttr()), axis,
                      proposals);
    if (!canDouble(step, axis, *grid))
      continue;
    proposals.push_back(
        {{.text = llvm::formatv("use {0} devices, with {1}={2}",
                                2 * plan.devices, axis.getValue(), 2 * size),
          .savedBytes = plan.peakDeviceBytes / 2,
          .isEstimate = true,
          .caveat = "only what is sharded over that axis shrinks"},
         [index = index](func::FuncOp entry, CompileOptions &) {
           return doubleAxis(entry, index);
         },
         /*needsDevices=*/true});
  }
  if (plan.hostBudgetBytes != INT64_MAX && !plan.fits())
    proposals.push_back({{.text = "drop --host-memory-budget",
                          .caveat = "pinned memory cannot be swapped out"},
                         [](func::FuncOp, CompileOptions &options) {
                           options.hostMemoryBudget = -1;
                           return success();
                         }});
  proposeEstimates(plan, proposals);
  return proposals;
}

void shardfit::rankRemedies(std::vector<Proposal> &proposals) {
  llvm::erase_if(proposals, [](const Proposal &one) {
    return one.remedy.savedBytes <= 0;
  });
  // Among those that are enough, time decides; among the others, bytes.
  std::ranges::sort(proposals, {}, [](const Proposal &proposal) {
    const Plan::Remedy &one = proposal.remedy;
    return std::tuple(one.changesResults, !one.makesItFit,
                      proposal.needsDevices, one.isEstimate,
                      one.makesItFit ? one.addedSeconds : 0, -one.savedBytes,
                      one.text);
  });
}
