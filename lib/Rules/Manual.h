//===- Manual.h - Rules of the ops in manual regions ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RULES_MANUAL_H
#define SHARDFIT_LIB_RULES_MANUAL_H

#include "mlir/IR/MLIRContext.h"

namespace shardfit {

void attachManualRules(mlir::MLIRContext &context);

} // namespace shardfit

#endif // SHARDFIT_LIB_RULES_MANUAL_H
