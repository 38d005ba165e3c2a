//===- Driver.h - What the driver's entry points share ----------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_LIBRARIES_DRIVER_H
#define SHARDFIT_STANDIN_LIBRARIES_DRIVER_H

#include "Machine/Machine.h"

namespace shardfit::standin {

/// Runs an entry point that needs `cuInit` to have been called.
CUresult driverCall(const char *name,
                    const std::function<void(Machine &)> &body,
                    Machine::Mode mode = Machine::NeedsHealth);

/// The same for one that cleans up, and so works after a fault.
inline CUresult cleanupCall(const char *name,
                            const std::function<void(Machine &)> &body) {
  return driverCall(name, body, Machine::WorksAfterFault);
}

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_LIBRARIES_DRIVER_H
