//===- Fit.cpp - Orders the ops so that little is live at once ------------===//

#include "../PassSupport.h"
#include "BlockTasks.h"

#include "shardfit/Solvers/Order.h"

namespace shardfit {
#define GEN_PASS_DEF_FITPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

static LogicalResult fitBlock(Block &block, const DeviceGrid &grid) {
  FailureOr<BlockTasks> tasks = BlockTasks::build(block, grid);
  if (failed(tasks))
    return failure();
  reorderBlock(block,
               llvm::map_to_vector(chooseOrder(tasks->graph),
                                   [&](int i) { return tasks->ops[i]; }));
  for (Operation *op : tasks->ops)
    if (isControlFlow(op))
      for (Region &region : op->getRegions())
        if (failed(fitBlock(region.front(), grid)))
          return failure();
  return success();
}

namespace {
struct Fit : shardfit::impl::FitPassBase<Fit> {
  void runOnOperation() override {
    FailureOr<Program> program = Program::find(getOperation());
    if (failed(program) ||
        failed(fitBlock(program->entry.front(), program->grid)))
      signalPassFailure();
  }
};
} // namespace
