//===- Hardware.h - The machine that a plan is priced on --------*- C++ -*-===//

#ifndef SHARDFIT_SHARDING_HARDWARE_H
#define SHARDFIT_SHARDING_HARDWARE_H

#include "shardfit/Support/Result.h"

#include <cstdint>
#include <string>

namespace shardfit {

struct Hardware {
  std::string name;
  int64_t deviceMemoryBytes = 0;
  /// Kept free for the driver and NCCL.
  int64_t reservedBytes = 0;
  /// What the matrix library can use for a large product.
  int64_t matmulWorkspaceBytes = 0;
  int64_t devicesPerNode = 1;

  int64_t defaultBudget() const { return deviceMemoryBytes - reservedBytes; }
};

/// Loads a preset (`a100`, `h100`, `h200`, `cpu`) or a JSON file.
Result<Hardware> loadHardware(const std::string &nameOrPath);

} // namespace shardfit

#endif // SHARDFIT_SHARDING_HARDWARE_H
