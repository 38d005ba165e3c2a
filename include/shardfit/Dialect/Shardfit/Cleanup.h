//===- Cleanup.h - Tidying that several passes share ------------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_CLEANUP_H
#define SHARDFIT_DIALECT_SHARDFIT_CLEANUP_H

#include "mlir/IR/Region.h"

namespace shardfit {

/// Erases the pure ops that nothing uses, in one backward sweep.
void eraseDeadOps(mlir::Region &region);

} // namespace shardfit

#endif // SHARDFIT_DIALECT_SHARDFIT_CLEANUP_H
