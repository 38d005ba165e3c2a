//===- Events.h - Orders the streams with few events ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_EVENTS_H
#define SHARDFIT_LIB_SOLVERS_EVENTS_H

#include "Timeline.h"

namespace shardfit {

/// Fills in `result.program` and `result.eventCount`: the ops of `program` in
/// the order of `timeline`, with the events that `result.offsets` calls for.
void insertEvents(const StreamProgram &program, const Timeline &timeline,
                  Schedule &result);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_EVENTS_H
