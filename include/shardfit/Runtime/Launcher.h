//===- Launcher.h - What mpirun says about this process ---------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_LAUNCHER_H
#define SHARDFIT_RUNTIME_LAUNCHER_H

#include <cstdint>

namespace shardfit {

/// Read from the environment, without starting MPI.
struct Launch {
  static Launch detect();

  /// The most of a mesh's devices that this machine's ranks will drive.
  int64_t devicesHere(int64_t deviceCount) const;

  int64_t rank = 0, ranks = 1, ranksHere = 1;
};

} // namespace shardfit

#endif // SHARDFIT_RUNTIME_LAUNCHER_H
