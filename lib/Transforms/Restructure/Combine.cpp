//===- Combine.cpp - One call for several small collectives ---------------===//

#include "Loops.h"

#include "shardfit/Transforms/Blocks.h"
#include "shardfit/Transforms/OpPricer.h"
#include "shardfit/Transforms/Restructure.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace shardfit;
namespace hlo = shardfit::stablehlo;

static constexpr size_t mostMembers = 32;
/// Joining and parting cost about this many launches, on the compute stream.
static constexpr double extraLaunches = 2;

namespace {
/// Collectives of one kind, none of which has been used yet.
struct Batch {
  SmallVector<Operation *> members;
  int64_t bytes = 0;
};

class Combiner {
public:
  Combiner(ModuleOp module, const DeviceGrid &grid, const Hardware &hardware)
      : grid(grid), hardware(hardware), pricer(module, grid, hardware) {}

  void run(Block &block);

private:
  double secondsFor(Operation *op, int64_t bytes) const;
  void close(Batch &batch);

  const DeviceGrid &grid;
  const Hardware &hardware;
  OpPricer pricer;
};
} // namespace

double Combiner::secondsFor(Operation *op, int64_t bytes) const {
  Collective kind = isa<AllReduceOp>(op)   ? Collective::AllReduce
                    : isa<AllGatherOp>(op) ? Collective::AllGather
                                           : Collective::ReduceScatter;
  return pricer
      .priceCollective(kind, grid.toAxes(op->getAttrOfType<GroupAttr>("group")),
                       bytes)
      .seconds;
}

/// Each member becomes some columns of a matrix with a row for each piece.
static void join(ArrayRef<Operation *> members, int64_t ranks) {
  Operation *last = members.back();
  int64_t rowsIn = isa<ReduceScatterOp>(last) ? ranks : 1;
  int64_t rowsOut = isa<AllGatherOp>(last) ? ranks : 1;
  OpBuilder builder(last);
  hlo::TensorBuilder t(builder, last->getLoc());
  SmallVector<Value> parts;
  for (Operation *member : members) {
    Value source = member->getOperand(0);
    parts.push_back(t.reshape(
        source, {rowsIn, tensorTypeOf(source).getNumElements() / rowsIn}));
  }
  Value source = t.concatenate(parts, 1);
  Operation *joined = builder.clone(*last);
  joined->setOperand(0, source);
  joined->getResult(0).setType(withExtent(tensorTypeOf(source), 0, rowsOut));
  if (joined->hasAttr("dim"))
    joined->setAttr("dim", builder.getI64IntegerAttr(0));

  int64_t start = 0;
  for (auto [member, part] : llvm::zip(members, parts)) {
    int64_t end = start + shapeOf(part)[1];
    t.loc = member->getLoc();
    member->getResult(0).replaceAllUsesWith(
        t.reshape(t.sliceDim(joined->getResult(0), 1, start, end),
                  shapeOf(member->getResult(0))));
    start = end;
  }
  for (Operation *member : members)
    member->erase();
}

void Combiner::close(Batch &batch) {
  Batch closed = std::exchange(batch, {});
  if (closed.members.size() < 2)
    return;
  Operation *first = closed.members.front();
  double saved =
      static_cast<double>(closed.members.size() - 1) * secondsFor(first, 0);
  if (saved > extraLaunches * kernelSeconds(hardware, 2 * closed.bytes))
    join(closed.members,
         sizeOf(grid.toAxes(first->getAttrOfType<GroupAttr>("group"))));
}

/// A batch closes when something needs one of its results, so its members are
/// independent, and all can run where the last one does.
void Combiner::run(Block &block) {
  using Kind = std::tuple<OperationName, Attribute, Attribute, Type>;
  llvm::MapVector<Kind, Batch> batches;
  DenseMap<Operation *, Kind> waiting;
  auto closeBatch = [&](const Kind &kind) {
    for (Operation *member : batches[kind].members)
      waiting.erase(member);
    close(batches[kind]);
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    SmallVector<Value> reads(op.getOperands());
    reads.append(getCapturedValues(&op));
    SmallVector<Kind> needed;
    for (Value read : reads)
      if (auto found = waiting.find(read.getDefiningOp());
          found != waiting.end())
        needed.push_back(found->second);
    llvm::for_each(needed, closeBatch);
    if (isControlFlow(&op))
      for (Region &region : op.getRegions())
        run(region.front());
    if (!isa<AllReduceOp, AllGatherOp, ReduceScatterOp>(op))
      continue;

    int64_t bytes = bytesOf(op.getOperand(0).getType());
    auto isMostlyLatency = [&](int64_t total) {
      return secondsFor(&op, total) < 2 * secondsFor(&op, 0);
    };
    if (bytes == 0 || !isMostlyLatency(bytes))
      continue;
    Kind kind{op.getName(), op.getAttr("group"), op.getAttr("reduction"),
              elementTypeOf(op.getOperand(0))};
    if (batches[kind].members.size() == mostMembers ||
        !isMostlyLatency(batches[kind].bytes + bytes))
      closeBatch(kind);
    batches[kind].members.push_back(&op);
    batches[kind].bytes += bytes;
    waiting.try_emplace(&op, kind);
  }
}

void shardfit::combineCollectives(func::FuncOp entry, const DeviceGrid &grid,
                                  const Hardware &hardware) {
  Combiner(entry->getParentOfType<ModuleOp>(), grid, hardware)
      .run(entry.front());
}
