//===- Plan.h - What a step will hold, move and cost ------------*- C++ -*-===//

#ifndef SHARDFIT_REPORT_PLAN_H
#define SHARDFIT_REPORT_PLAN_H

#include "shardfit/Sharding/Hardware.h"
#include "shardfit/Solvers/Simulator.h"

#include "mlir/IR/BuiltinOps.h"

namespace shardfit {

/// For the worst device and one step, with loops multiplied out.
struct Plan {
  struct Buffer {
    int64_t bytes = 0;
    /// Such as `argument 3 (w), tensor<8x4xf32>` or `temporary`.
    std::string description;
    std::string location;
  };

  /// All the transfers of one kind over one group.
  struct Transfers {
    std::string kind, axes;
    int64_t count = 0, bytes = 0;
  };

  /// One collective of the program.
  struct Explanation {
    Transfers transfers;
    std::string location;
    /// Empty if the op itself moves data, as a halo or a manual collective
    /// does.
    std::string from, to;
    std::vector<std::string> fromOrigins, toOrigins;
  };

  struct Suggestion {
    std::string text, location;
    /// An estimate.
    int64_t savedBytes = 0;
  };

  std::string mesh, hardware;
  int64_t devices = 1, budgetBytes = 0;
  int64_t peakDeviceBytes = 0, peakLiveBytes = 0, peakHostBytes = 0;
  int64_t signatureBytes = 0, constantBytes = 0, arenaBytes = 0;
  int64_t collectiveBytes = 0, hostCopyBytes = 0;
  double flops = 0;
  bool hasUnknownTripCount = false;
  Prediction prediction;
  std::vector<Transfers> transfers;
  std::vector<Explanation> collectives;
  /// On the device at its peak, the largest first.
  std::vector<Buffer> largestBuffers;
  std::vector<Suggestion> suggestions;

  bool fits() const { return peakDeviceBytes <= budgetBytes; }
};

/// Reads the plan off a scheduled module.
mlir::FailureOr<Plan> measurePlan(mlir::ModuleOp module,
                                  const Hardware &hardware,
                                  int64_t budgetBytes);

std::string formatPlanText(const Plan &plan);
/// Each collective, and the annotations that it comes from.
std::string formatExplanation(const Plan &plan);
std::string formatPlanJson(const Plan &plan);
/// Says by how much a plan is over its budget, and what holds the memory.
std::string formatOverBudget(const Plan &plan);

} // namespace shardfit

#endif // SHARDFIT_REPORT_PLAN_H
