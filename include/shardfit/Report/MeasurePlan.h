//===- MeasurePlan.h - Reads the plan off a scheduled step ------*- C++ -*-===//

#ifndef SHARDFIT_REPORT_MEASUREPLAN_H
#define SHARDFIT_REPORT_MEASUREPLAN_H

#include "shardfit/Report/Plan.h"
#include "shardfit/Sharding/Hardware.h"

#include "mlir/IR/BuiltinOps.h"

namespace shardfit {

/// Leaves the budgets, measures, remedies and sweep to the caller.
mlir::FailureOr<Plan> measurePlan(mlir::ModuleOp module,
                                  const Hardware &hardware, bool withProfile);

} // namespace shardfit

#endif // SHARDFIT_REPORT_MEASUREPLAN_H
