//===- ReshardBounds.h - Quick floors under a reshard's price ---*- C++ -*-===//

#ifndef SHARDFIT_LIB_SHARDING_RESHARDBOUNDS_H
#define SHARDFIT_LIB_SHARDING_RESHARDBOUNDS_H

#include "ReshardStep.h"

namespace shardfit::detail {

/// No path from one layout to the other costs less.
StepPrice leastPathPrice(const StepPricer &pricer, const Layout &from,
                         const Layout &to);

/// The exchange between them costs no less. This visits no devices.
StepPrice leastExchangePrice(const StepPricer &pricer, const Layout &from,
                             const Layout &to);

} // namespace shardfit::detail

#endif // SHARDFIT_LIB_SHARDING_RESHARDBOUNDS_H
