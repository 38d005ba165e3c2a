//===- Locations.h - The user's line behind a location ----------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_LOCATIONS_H
#define SHARDFIT_DIALECT_SHARDFIT_LOCATIONS_H

#include "mlir/IR/Location.h"

namespace shardfit {

/// `file:line:column` of the innermost frame that has one; else empty.
inline std::string describeLocation(mlir::Location loc) {
  auto line = loc->findInstanceOf<mlir::FileLineColRange>();
  if (!line)
    return "";
  return line.getFilename().str() + ":" + std::to_string(line.getStartLine()) +
         ":" + std::to_string(line.getStartColumn());
}

} // namespace shardfit

#endif // SHARDFIT_DIALECT_SHARDFIT_LOCATIONS_H
