//===- FusionPlan.h - Which ops run in which kernels ------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_TRANSFORMS_FUSE_FUSIONPLAN_H
#define SHARDFIT_LIB_TRANSFORMS_FUSE_FUSIONPLAN_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

namespace shardfit {

struct FusionPlan {
  /// Each kernel's ops, from its root backward. An op may be in several.
  std::vector<llvm::SmallVector<mlir::Operation *>> kernels;
  /// Reshapes of values that are in memory anyway.
  llvm::SmallVector<mlir::Operation *> views;
};

/// Covers every fusible op that is directly in the block.
FusionPlan planFusion(mlir::Block &block);

} // namespace shardfit

#endif // SHARDFIT_LIB_TRANSFORMS_FUSE_FUSIONPLAN_H
