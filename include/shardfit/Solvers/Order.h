//===- Order.h - An order of tasks that holds little memory -----*- C++ -*-===//

#ifndef SHARDFIT_SOLVERS_ORDER_H
#define SHARDFIT_SOLVERS_ORDER_H

#include "shardfit/Solvers/TaskGraph.h"

namespace shardfit {

/// Returns every task once, in a valid order with a low device peak.
std::vector<int> chooseOrder(const TaskGraph &graph);

} // namespace shardfit

#endif // SHARDFIT_SOLVERS_ORDER_H
