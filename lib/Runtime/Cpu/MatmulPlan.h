//===- MatmulPlan.h - A batched product, cut for the cores ------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_MATMULPLAN_H
#define SHARDFIT_LIB_RUNTIME_CPU_MATMULPLAN_H

#include "Job.h"

#include "shardfit/Runtime/Core/Device.h"

namespace shardfit::runtime {

/// The cut depends on the core count only, never on timing, so devices that
/// repeat a computation get the same bits.
class MatmulPlan {
public:
  MatmulPlan(const MatmulInfo &info, int64_t coresPerDevice);

  JobPtr makeJob(const MatmulCall &call) const;

private:
  void multiplyTile(const MatmulCall &call, int64_t tile) const;

  MatmulInfo info;
  Chunking rows, columns;
  /// Of the tiles of all the matrices.
  Chunking tiles;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_MATMULPLAN_H
