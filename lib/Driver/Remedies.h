//===- Remedies.h - What the user could change to save memory ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_DRIVER_REMEDIES_H
#define SHARDFIT_LIB_DRIVER_REMEDIES_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"
#include "shardfit/Driver/Pipeline.h"
#include "shardfit/Report/Plan.h"

namespace shardfit {

/// A remedy, and the way to try it.
struct Proposal {
  Plan::Remedy remedy;
  /// Changes a freshly imported copy of the program, in any context. It is
  /// null for a remedy that the compiler cannot try, and may fail.
  std::function<mlir::LogicalResult(mlir::func::FuncOp, CompileOptions &)> edit;
  bool needsDevices = false;
};

/// With estimated figures; the remedy saves nothing if there is nothing to
/// donate. `step` is scheduled.
Proposal proposeDonation(mlir::func::FuncOp step);

/// Those with an edit have no figures yet.
std::vector<Proposal> proposeRemedies(mlir::func::FuncOp step,
                                      const Plan &plan);

/// Drops those that save nothing, and puts the best first.
void rankRemedies(std::vector<Proposal> &proposals);

} // namespace shardfit

#endif // SHARDFIT_LIB_DRIVER_REMEDIES_H
