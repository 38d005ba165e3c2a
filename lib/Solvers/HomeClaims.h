//===- HomeClaims.h - Values written straight into homes --------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_HOMECLAIMS_H
#define SHARDFIT_LIB_SOLVERS_HOMECLAIMS_H

#include "ValueUses.h"

namespace shardfit {

struct HomeClaims {
  /// For each value, the home that its writer puts it in, or none. These are
  /// outputs and the chains of in-place updates that lead to them.
  std::vector<int> homeOf;
  /// For each home, the position from which it is kept for its output; -1 for
  /// one that no task may write.
  std::vector<int> keptFrom;
};

HomeClaims claimHomes(const TaskGraph &graph, std::span<const int> order,
                      std::span<const ValueUse> uses);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_HOMECLAIMS_H
