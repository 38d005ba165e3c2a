//===- Fitter.h - The quickest plan for each budget -------------*- C++ -*-===//

#ifndef SHARDFIT_FITTER_FITTER_H
#define SHARDFIT_FITTER_FITTER_H

#include "shardfit/Fitter/Step.h"

#include <memory>
#include <mutex>

namespace shardfit {

/// A form of a step, and what the scheduler and the simulator make of it.
struct Candidate {
  std::shared_ptr<const Step> step;
  /// Which of the caller's forms of the program it comes from.
  int variant = 0;
  /// Counted from the step as it was given.
  int rung = 0;
  /// The `deviceArenaLimit` of a schedule that is not frugal.
  int64_t liveLimit = 0;
  /// The least budget under which it is chosen, and its host memory. Both
  /// include the bytes outside the arenas.
  int64_t deviceBytes = 0, hostBytes = 0;
  double seconds = 0;
};

struct FitOptions {
  int64_t deviceBudget = INT64_MAX, hostBudget = INT64_MAX;
  bool overlap = true;
  /// Finds the quickest plan for every smaller budget too.
  bool sweeps = false;
};

/// Collects candidates from one or more forms of a program. The candidates do
/// not depend on the device budget, which only spares the work on those that
/// could not win. So a larger budget never gives a slower plan.
class Fitter {
public:
  struct Variant {
    int number = 0;
    /// Arguments, results and constants.
    int64_t fixedDeviceBytes = 0, fixedHostBytes = 0;
  };

  Fitter(const Hardware &hardware, const FitOptions &options)
      : hardware(hardware), options(options) {}

  /// Call this first, if larger budgets get a plan of the caller's own. A
  /// candidate that barely beats it is passed over, or more memory would be
  /// slower. One that clearly does is too good to lose.
  void setRival(double seconds) { rivalSeconds = seconds; }

  /// Several threads may call this at once. The results do not depend on their
  /// order.
  void add(const Step &step, const Variant &variant);

  /// The quickest within both budgets, or null.
  const Candidate *findQuickest() const;
  /// The one that needs the least device memory; within the host budget, if any
  /// is. `add` must have been called.
  const Candidate &findLeanest();
  /// Each is leaner and slower than the one before.
  std::vector<Candidate> listFrontier() const;

private:
  struct Rung {
    std::shared_ptr<const Step> step;
    Variant variant;
    int number = 0;
    int64_t leastLiveBytes = 0;
  };

  void evaluate(const Rung &rung, int64_t budget);
  double countedSeconds(const Candidate &candidate) const;
  std::tuple<double, double, int, int, int64_t>
  rankByTime(const Candidate &candidate) const;
  double findSecondsToBeat(int64_t deviceBytes) const;

  const Hardware &hardware;
  FitOptions options;
  double rivalSeconds = 0;
  mutable std::mutex mutex;
  std::vector<Candidate> candidates;
  /// For `findLeanest`, which may need those that the budget let it skip.
  std::vector<Rung> rungs;
};

} // namespace shardfit

#endif // SHARDFIT_FITTER_FITTER_H
