//===- Inline.cpp - One function, with no calls ---------------------------===//
//
// Each call site gets a copy of its own, because each may be sharded in its own
// way.
//
//===----------------------------------------------------------------------===//

#include "Import.h"

#include "shardfit/Dialect/Shardfit/Shardfit.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace shardfit;

namespace {
class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  /// Callees are flattened first, so that each is flattened once.
  LogicalResult flatten(func::FuncOp function) {
    SmallVector<func::CallOp> calls;
    function.walk([&](func::CallOp call) { calls.push_back(call); });
    active.insert(function);
    for (func::CallOp call : calls) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      auto refuse = [&] {
        return emitError(call.getLoc()) << "@" << call.getCallee() << " ";
      };
      if (!callee || !callee.getBody().hasOneBlock())
        return refuse() << "needs a body of one block";
      if (active.contains(callee))
        return refuse() << "calls itself, which is not supported";
      if (active.size() > maxDepth)
        return refuse() << "is nested more than " << maxDepth << " calls deep";
      if (!flat.contains(callee) && failed(flatten(callee)))
        return failure();
      inlineCall(call, callee);
      if (copiedOps > maxOps)
        return emitError(function.getLoc())
               << "inlining gives more than " << maxOps << " ops";
    }
    active.erase(function);
    flat.insert(function);
    return success();
  }

private:
  void inlineCall(func::CallOp call, func::FuncOp callee) {
    OpBuilder builder(call);
    IRMapping mapping;
    mapping.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      builder.clone(op, mapping)->walk([&](Operation *copy) {
        copy->setLoc(CallSiteLoc::get(copy->getLoc(), call.getLoc()));
        if (isComputedOnHost(call))
          copy->setDiscardableAttr(onHostAttrName, builder.getUnitAttr());
        ++copiedOps;
      });
    for (auto [result, returned] :
         llvm::zip(call.getResults(), callee.front().back().getOperands()))
      result.replaceAllUsesWith(mapping.lookup(returned));
    call.erase();
  }

  static constexpr size_t maxDepth = 500;
  static constexpr int64_t maxOps = 10'000'000;

  SymbolTable symbols;
  DenseSet<Operation *> active, flat;
  int64_t copiedOps = 0;
};
} // namespace

LogicalResult shardfit::inlineCalls(func::FuncOp entry) {
  auto module = entry->getParentOfType<ModuleOp>();
  if (failed(Inliner(module).flatten(entry)))
    return failure();
  for (auto other : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (other != entry)
      other.erase();
  return success();
}
