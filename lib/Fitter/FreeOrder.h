//===- FreeOrder.h - A search over all orders, for tiny steps ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_FITTER_FREEORDER_H
#define SHARDFIT_LIB_FITTER_FREEORDER_H

#include "Sequence.h"

namespace shardfit {

/// The cheapest runs for each peak, with the tasks in any order and no copy
/// hidden. It starts at the cheapest and stops after a fixed effort. Gives none
/// for a long step, or one with inner blocks. The slot of a run is only its
/// place in the order.
std::vector<MeasuredRuns> searchFreeOrder(const Step &step, const Recipes &all,
                                          int64_t hostLimit);

} // namespace shardfit

#endif // SHARDFIT_LIB_FITTER_FREEORDER_H
