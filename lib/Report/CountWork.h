//===- CountWork.h - The bytes and flops of a step --------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_REPORT_COUNTWORK_H
#define SHARDFIT_LIB_REPORT_COUNTWORK_H

#include "shardfit/Report/Plan.h"
#include "shardfit/Transforms/StreamModel.h"

namespace shardfit {

/// Fills in the plan's flops, transfers and collectives.
void countWork(mlir::func::FuncOp step, const DeviceGrid &grid,
               OpPricer &pricer, Plan &plan);

} // namespace shardfit

#endif // SHARDFIT_LIB_REPORT_COUNTWORK_H
