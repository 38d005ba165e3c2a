//===- Describe.h - Buffers and shardings, in words -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_REPORT_DESCRIBE_H
#define SHARDFIT_LIB_REPORT_DESCRIBE_H

#include "shardfit/Dialect/Shardfit/DeviceGrid.h"
#include "shardfit/Report/Profile.h"

namespace shardfit {

std::string describeSharding(ShardingAttr sharding);

/// All but its times. `writer` is the op whose value a temporary holds.
Profile::Buffer describeBuffer(mlir::Value buffer, mlir::Operation *writer,
                               const DeviceGrid &grid);

} // namespace shardfit

#endif // SHARDFIT_LIB_REPORT_DESCRIBE_H
