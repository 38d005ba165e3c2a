//===- ApplyCandidate.cpp - Writes the fitter's choice as IR --------------===//

#include "BlockTasks.h"

#include "shardfit/Dialect/Shardfit/Cleanup.h"
#include "shardfit/Dialect/Shardfit/Locations.h"
#include "shardfit/Transforms/Blocks.h"
#include "shardfit/Transforms/FusedStep.h"
#include "shardfit/Transforms/Keeping.h"

using namespace mlir;
using namespace shardfit;

namespace {
class BlockRewriter {
public:
  BlockRewriter(Block &block, const BlockTasks &tasks, const DeviceGrid &grid,
                const DenseMap<Value, AxisList> &copies)
      : block(block), tasks(tasks), grid(grid), copies(copies),
        builder(block.getTerminator()) {}

  void rewrite(const Step::Block &fitted);

private:
  /// From a value of the given block to the one of the fitted block to read.
  using Reads = llvm::SmallDenseMap<int, int, 8>;

  Value viewAs(Value storage, Type type, Location loc);
  void redirect(Operation *op, const Reads &reads);
  Value buildSplit(Value whole, const AxisList &axes, Location loc);
  Operation *buildTask(const TaskGraph::Task &task, const Step::Work &work);
  Operation *buildKeeping(const TaskGraph::Task &task, const Step::Work &work);

  Block &block;
  const BlockTasks &tasks;
  const DeviceGrid &grid;
  const DenseMap<Value, AxisList> &copies;
  OpBuilder builder;
  /// By value of the fitted block.
  std::vector<Value> storages;
  /// The value of the given block that each storage holds.
  DenseMap<Value, int> origins;
};
} // namespace

/// With no type, the storage's own tensor.
Value BlockRewriter::viewAs(Value storage, Type type, Location loc) {
  if (auto future = dyn_cast<FutureType>(storage.getType()))
    storage = CopyDoneOp::create(builder, loc, future.getTensor(), storage);
  if (!type || storage.getType() == type)
    return storage;
  return ViewOp::create(builder, loc, type, storage);
}

void BlockRewriter::redirect(Operation *op, const Reads &reads) {
  auto redirectUses = [&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      Value storage = storageOf(use.get());
      auto origin = origins.find(storage);
      if (origin == origins.end() || !reads.contains(origin->second))
        continue;
      if (Value wanted = storages[reads.at(origin->second)]; wanted != storage)
        use.set(viewAs(wanted, use.get().getType(), user->getLoc()));
    }
  };
  if (isControlFlow(op))
    op->walk<WalkOrder::PreOrder>(redirectUses);
  else
    redirectUses(op);
}

Value BlockRewriter::buildSplit(Value whole, const AxisList &axes,
                                Location loc) {
  RankedTensorType type = tensorTypeOf(whole);
  Value flat = viewAs(whole, type.clone(type.getNumElements()), loc);
  Value rank = AxisIndexOp::create(builder, loc, grid.toGroup(axes));
  auto kernel = KernelOp::create(
      builder, loc, type.clone(type.getNumElements() / sizeOf(axes)),
      ValueRange{flat, rank}, /*to_host=*/false);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&kernel.getRegion(), {},
                                    kernel.getOperandTypes(), {loc, loc});
  YieldOp::create(builder, loc,
                  buildPiece(builder, loc, body->getArgument(0),
                             body->getArgument(1), sizeOf(axes)));
  return kernel.getResult(0);
}

Operation *BlockRewriter::buildKeeping(const TaskGraph::Task &task,
                                       const Step::Work &work) {
  Value original = tasks.values[work.origin];
  Location loc = original.getLoc();
  Value source = viewAs(storages[task.reads.front()], {}, loc), made;
  if (work.action == Action::Split)
    made = buildSplit(source, copies.at(original), loc);
  else if (work.action == Action::Gather)
    made =
        buildWhole(builder, noteRepeat(loc), source, copies.at(original), grid);
  else
    made = CopyStartOp::create(builder, loc, source,
                               work.action == Action::Download
                                   ? MemoryKind::PinnedHost
                                   : MemoryKind::Device);
  storages[task.writes.front()] = made;
  origins[made] = work.origin;
  return made.getDefiningOp();
}

Operation *BlockRewriter::buildTask(const TaskGraph::Task &task,
                                    const Step::Work &work) {
  const TaskGraph::Task &given = tasks.graph.tasks[work.origin];
  Operation *op = tasks.ops[work.origin];
  if (work.action == Action::Repeat) {
    op = builder.clone(*op);
    op->setLoc(noteRepeat(op->getLoc()));
  }
  Reads reads;
  for (auto [from, to] : llvm::zip(given.reads, task.reads))
    reads[from] = to;
  redirect(op, reads);
  for (auto [result, from, to] :
       llvm::zip(op->getResults(), given.writes, task.writes)) {
    storages[to] = result;
    origins[result] = from;
  }
  return op;
}

void BlockRewriter::rewrite(const Step::Block &fitted) {
  storages = tasks.values;
  storages.resize(fitted.graph.values.size());
  for (auto [index, value] : llvm::enumerate(tasks.values))
    origins[value] = static_cast<int>(index);

  SmallVector<Operation *> order;
  for (auto [task, work] : llvm::zip(fitted.graph.tasks, fitted.work))
    order.push_back(work.action <= Action::Repeat ? buildTask(task, work)
                                                  : buildKeeping(task, work));
  Reads outputs;
  for (auto [from, to] : llvm::zip(tasks.graph.homes, fitted.graph.homes))
    if (from.output != TaskGraph::none)
      outputs[from.output] = to.output;
  redirect(block.getTerminator(), outputs);
  reorderBlock(block, order);
}

void FusedStep::apply(const Candidate &candidate) const {
  // Inner blocks go first, while the values that they capture are unchanged.
  for (size_t index : llvm::reverse(llvm::seq(blocks.size())))
    BlockRewriter(*blocks[index], tasks[index], grid, copies)
        .rewrite(candidate.step->blocks[index]);
  eraseDeadOps(entry->getRegion(0));
  entry->setDiscardableAttr(liveLimitAttrName,
                            mlir::Builder(entry->getContext())
                                .getI64IntegerAttr(candidate.liveLimit));
}
