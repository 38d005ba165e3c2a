//===- VerifierChecks.h - The parts of the verifier -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_VERIFIERCHECKS_H
#define SHARDFIT_LIB_SOLVERS_VERIFIERCHECKS_H

#include "shardfit/Solvers/Verifier.h"

namespace shardfit {

/// Checks the program as if it ran on one stream: names, offsets, reads after
/// writes, and that live temporaries are disjoint.
std::optional<Violation> verifyMemory(const Schedule &schedule);

/// Checks that the events keep that meaning. `verifyMemory` must have passed.
std::optional<Violation> verifyOrdering(const Schedule &schedule);

/// Checks that the devices of each collective all reach it equally often.
std::optional<Violation> verifyConvergence(const StreamProgram &program);

/// Compares the collectives of a rank, in order, with those of rank 0.
std::optional<Violation> verifySameCollectives(const StreamProgram &first,
                                               const StreamProgram &other);

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_VERIFIERCHECKS_H
