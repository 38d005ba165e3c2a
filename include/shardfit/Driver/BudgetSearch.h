//===- BudgetSearch.h - The quickest plan that fits -------------*- C++ -*-===//

#ifndef SHARDFIT_DRIVER_BUDGETSEARCH_H
#define SHARDFIT_DRIVER_BUDGETSEARCH_H

#include "shardfit/Driver/Pipeline.h"
#include "shardfit/Report/Plan.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

/// Told the name of each stage as it starts; may be empty.
using StageReport = std::function<void(llvm::StringRef)>;

struct SearchOptions {
  /// Also finds the least budget that fits, or the plans of all budgets.
  bool findsLeast = false, sweeps = false;
  StageReport onStage;
};

struct SearchResult {
  /// Nothing was traded for memory.
  bool isAsWritten = true;
  std::vector<Plan::Measure> measures;
  /// Each on request.
  int64_t leastBytes = 0;
  std::vector<Plan::SweepPoint> sweep;
};

/// Takes the program of one device to a verified schedule of `shardfit_rt` ops:
/// the quickest that fits its budgets, or else the leanest.
mlir::FailureOr<SearchResult>
planWithinBudget(mlir::ModuleOp module, const CompileOptions &options,
                 const Hardware &hardware, const SearchOptions &search = {});

} // namespace shardfit

#endif // SHARDFIT_DRIVER_BUDGETSEARCH_H
