//===- Borrowing.h - Temporaries in idle homes ------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_BORROWING_H
#define SHARDFIT_LIB_SOLVERS_BORROWING_H

#include "shardfit/Solvers/Storage.h"

namespace shardfit {

/// Moves temporaries into writable homes that hold nothing at the time, where
/// that lowers the peak. Other loans would only tie streams together.
void borrowIdleHomes(const TaskGraph &graph, StoragePlan &plan);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_BORROWING_H
