//===- ComputePlaces.cpp - Which ops the host's CPU computes --------------===//

#include "Import.h"

#include "shardfit/Dialect/Shardfit/Shardfit.h"

using namespace mlir;
using namespace shardfit;

static LogicalResult markOps(Operation *op, bool isOnHost) {
  auto options = op->getAttrOfType<DictionaryAttr>("mhlo.frontend_attributes");
  if (Attribute type = options ? options.get("_xla_compute_type") : nullptr) {
    auto name = dyn_cast<StringAttr>(type);
    if (!name || !llvm::is_contained({"host", "dense"}, name.getValue()))
      return emitError(op->getLoc())
             << "an op can compute on \"device_host\" or \"device\", not on "
             << type;
    isOnHost = name.getValue() == "host";
  }
  if (isOnHost)
    op->setDiscardableAttr(onHostAttrName, UnitAttr::get(op->getContext()));
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (failed(markOps(&inner, isOnHost)))
        return failure();
  return success();
}

LogicalResult shardfit::importComputePlaces(ModuleOp module) {
  return markOps(module, false);
}
