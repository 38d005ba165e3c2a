//===- ThreadRanks.h - Ranks as threads of one process ----------*- C++ -*-===//

#ifndef SHARDFIT_TEST_UNIT_RUNTIME_THREADRANKS_H
#define SHARDFIT_TEST_UNIT_RUNTIME_THREADRANKS_H

#include "shardfit/Runtime/Core/ProcessGroup.h"

namespace shardfit::runtime::test {

/// Calls `body` on a thread for each rank, with groups that pass messages in
/// memory. The ranks share one stand-in, which real processes cannot. No rank
/// may fail.
void runOnRanks(int64_t count, const std::function<void(ProcessGroup &)> &body);

} // namespace shardfit::runtime::test

#endif // SHARDFIT_TEST_UNIT_RUNTIME_THREADRANKS_H
