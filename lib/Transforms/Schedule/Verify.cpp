//===- Verify.cpp - Proves a schedule safe --------------------------------===//

#include "../PassSupport.h"

#include "shardfit/Transforms/StreamModel.h"

namespace shardfit {
#define GEN_PASS_DEF_VERIFYPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

namespace {
struct Verify : shardfit::impl::VerifyPassBase<Verify> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    FailureOr<Program> program = Program::find(getOperation());
    if (failed(program))
      return signalPassFailure();
    StreamModel model(program->entry, program->grid, /*pricer=*/nullptr);
    if (std::optional<Violation> violation = verify(model.schedule)) {
      model.report(program->entry, *violation);
      signalPassFailure();
    }
  }
};
} // namespace
