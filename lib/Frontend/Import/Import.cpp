//===- Import.cpp - From what JAX prints to one annotated function --------===//

#include "Import.h"

#include "shardfit/Dialect/Shardfit/Cleanup.h"
#include "shardfit/Frontend/StableHLO/StableHLO.h"
#include "shardfit/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"

namespace shardfit {
#define GEN_PASS_DEF_IMPORTPASS
#include "shardfit/Passes.h.inc"
} // namespace shardfit

using namespace mlir;
using namespace shardfit;

static LogicalResult importModule(ModuleOp module) {
  FailureOr<func::FuncOp> entry = findEntry(module);
  if (failed(entry) || failed(importComputePlaces(module)) ||
      failed(inlineCalls(*entry)) || failed(importAnnotations(*entry)) ||
      failed(importManualRegions(*entry)))
    return failure();
  eraseDeadOps(entry->getBody());
  importControlFlow(*entry);
  expandOps(*entry);
  eraseDeadOps(entry->getBody());
  return checkSupported(*entry);
}

namespace {
struct Import : shardfit::impl::ImportPassBase<Import> {
  void runOnOperation() override {
    if (failed(importModule(getOperation())))
      signalPassFailure();
  }
};
} // namespace
