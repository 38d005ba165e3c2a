//===- GreedyOrder.h - Allocates late and frees early -----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_GREEDYORDER_H
#define SHARDFIT_LIB_SOLVERS_GREEDYORDER_H

#include "Precedence.h"

#include <limits>

namespace shardfit {

struct GreedyOptions {
  /// A task waits for its first use if it raises memory together with the
  /// waiting tasks that it needs, and those are at most this many in all.
  int maxPostponed = 0;
  /// Work is not brought forward if it would pass this on its way, unless the
  /// peak so far is already higher.
  int64_t ceiling = std::numeric_limits<int64_t>::max();
};

struct GreedyOrder {
  std::vector<int> tasks;
  /// On the scale of `ceiling`, which ignores copies and borrowed homes.
  int64_t estimatedPeak = 0;
};

/// Follows `precedence.order`, but postpones what raises memory, and brings
/// forward any small group of tasks that lowers it as a whole.
GreedyOrder orderGreedily(const TaskGraph &graph, const Precedence &precedence,
                          GreedyOptions options);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_GREEDYORDER_H
