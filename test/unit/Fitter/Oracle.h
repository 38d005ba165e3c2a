//===- Oracle.h - The quickest plan, by trying them all ---------*- C++ -*-===//

#ifndef SHARDFIT_TEST_FITTER_ORACLE_H
#define SHARDFIT_TEST_FITTER_ORACLE_H

#include "shardfit/Fitter/Step.h"

namespace shardfit::test {

/// The least time of a block on one stream, if its temporaries never hold more
/// than `budget`. Tasks run in any order and as often as wanted, and any value
/// may be dropped, downloaded or uploaded at any moment. Shares no code with
/// the fitter.
///
/// The block has at most 16 temporaries and outputs, all on the device, and
/// neither donated homes nor required updates.
std::optional<double> searchExhaustively(const Step::Block &block,
                                         const Hardware &hardware,
                                         int64_t budget, bool offloads);

} // namespace shardfit::test

#endif // SHARDFIT_TEST_FITTER_ORACLE_H
