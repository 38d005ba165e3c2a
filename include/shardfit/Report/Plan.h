//===- Plan.h - What a step will hold, move and cost ------------*- C++ -*-===//

#ifndef SHARDFIT_REPORT_PLAN_H
#define SHARDFIT_REPORT_PLAN_H

#include "shardfit/Report/Profile.h"
#include "shardfit/Solvers/Simulator.h"

namespace shardfit {

/// For the worst device and one step, with loops multiplied out.
struct Plan {
  using Buffer = Profile::Buffer;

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

  /// One kind of change that was made to fit the budget.
  struct Measure {
    /// Such as `recomputed` or `offloaded`.
    std::string kind;
    /// The values, and their bytes.
    int64_t count = 0, bytes = 0;
  };

  /// A change that only the user can make.
  struct Remedy {
    std::string text, location;
    /// How far the peak falls; the least one, if the step does not fit.
    int64_t savedBytes = 0;
    /// To a step; negative if the step gets shorter.
    double addedSeconds = 0;
    bool changesResults = false;
    /// Its figures do not come from planning it.
    bool isEstimate = false;
    std::string caveat;
    /// With it, a step that did not fit does.
    bool makesItFit = false;
  };

  /// The quickest plan from this budget up to the next point's.
  struct SweepPoint {
    int64_t budgetBytes = 0;
    double stepSeconds = 0;
    std::vector<Measure> measures;
  };

  std::string program, mesh, hardware;
  int64_t devices = 1, budgetBytes = 0, hostBudgetBytes = INT64_MAX;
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
  std::vector<Measure> measures;
  /// The best first.
  std::vector<Remedy> remedies;
  /// From the largest budget down. These two are filled in only on request.
  std::vector<SweepPoint> sweep;
  Profile profile;

  /// A plan that does not fit is the one with the least peak.
  bool fits() const {
    return peakDeviceBytes <= budgetBytes && peakHostBytes <= hostBudgetBytes;
  }
};

std::string formatPlanText(const Plan &plan);
/// Each collective, and the annotations that it comes from.
std::string formatExplanation(const Plan &plan);
std::string formatSweep(const Plan &plan);
std::string formatPlanJson(const Plan &plan);
/// Gives the least budget, what holds the memory, and the remedies.
std::string formatOverBudget(const Plan &plan);
/// One page that needs no other file.
std::string formatPlanHtml(const Plan &plan);
/// In the form of the runtime's traces.
std::string formatPredictedTrace(const Plan &plan);

} // namespace shardfit

#endif // SHARDFIT_REPORT_PLAN_H
