//===- Verify.cpp - Proves a schedule safe --------------------------------===//

#include "../PassSupport.h"

#include "shardfit/Solvers/Verifier.h"
#include "shardfit/Transforms/StreamModel.h"

namespace shardfit {
#define GEN_PASS_DEF_VERIFYPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

static void report(func::FuncOp step, const Violation &violation,
                   const StreamModel &model) {
  InFlightDiagnostic error = emitError(step.getLoc())
                             << "the schedule is unsafe: "
                             << describe(violation);
  for (int id : {violation.firstOp, violation.secondOp})
    if (id >= 0)
      error.attachNote(model.ops[id]->getLoc())
          << "op " << id << " is this '" << model.ops[id]->getName() << "'";
  for (int index : llvm::SmallSetVector<int, 2>(
           llvm::from_range,
           ArrayRef{violation.firstBuffer, violation.secondBuffer}))
    if (index >= 0)
      error.attachNote(model.buffers[index].getLoc())
          << "buffer " << index << " is this one";
}

namespace {
struct Verify : shardfit::impl::VerifyPassBase<Verify> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<func::FuncOp> step = findEntry(getOperation());
    if (failed(step))
      return signalPassFailure();
    StreamModel model(*step, /*pricer=*/nullptr);
    if (std::optional<Violation> violation = verify(model.schedule)) {
      report(*step, *violation, model);
      signalPassFailure();
    }
  }
};
} // namespace
