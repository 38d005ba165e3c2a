//===- Fit.cpp - Orders the ops, and meets a budget -----------------------===//

#include "../PassSupport.h"
#include "BlockTasks.h"

#include "shardfit/Solvers/Order.h"
#include "shardfit/Transforms/FusedStep.h"

namespace shardfit {
#define GEN_PASS_DEF_FITPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

static LogicalResult orderBlock(Block &block, const Machine &machine) {
  FailureOr<BlockTasks> tasks = BlockTasks::build(block, machine);
  if (failed(tasks))
    return failure();
  reorderBlock(block,
               llvm::map_to_vector(chooseOrder(tasks->graph),
                                   [&](int i) { return tasks->ops[i]; }));
  for (Operation *op : tasks->ops)
    if (isControlFlow(op))
      for (Region &region : op->getRegions())
        if (failed(orderBlock(region.front(), machine)))
          return failure();
  return success();
}

static LogicalResult meetBudget(func::FuncOp entry, const Machine &machine,
                                const FitOptions &options) {
  FailureOr<FusedStep> fused = FusedStep::build(entry, machine);
  if (failed(fused))
    return failure();
  Fitter fitter(machine.hardware, options);
  fitter.add(fused->getStep(), fused->describe());
  const Candidate *quickest = fitter.findQuickest();
  fused->apply(quickest ? *quickest : fitter.findLeanest());
  return success();
}

namespace {
struct Fit : shardfit::impl::FitPassBase<Fit> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Program> program = Program::find(getOperation());
    FailureOr<Hardware> priced = loadHardwareFor(getOperation(), hardware);
    if (failed(program) || failed(priced))
      return signalPassFailure();
    Machine machine{program->grid, *priced, target};
    if (failed(orderBlock(program->entry.front(), machine)))
      return signalPassFailure();
    if (memoryBudget >= 0 &&
        failed(
            meetBudget(program->entry, machine,
                       {memoryBudget, orNoLimit(hostMemoryBudget), overlap})))
      signalPassFailure();
  }
};
} // namespace
