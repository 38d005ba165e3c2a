//===- Hardware.h - The machine that a plan is priced on --------*- C++ -*-===//

#ifndef SHARDFIT_SHARDING_HARDWARE_H
#define SHARDFIT_SHARDING_HARDWARE_H

#include "shardfit/Support/Result.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shardfit {

/// Rates are what large transfers and products reach, not rated peaks, and
/// count one device and one direction. See docs/hardware.md.
struct Hardware {
  std::string name;
  int64_t deviceMemoryBytes = 0;
  /// Kept free for the driver and NCCL.
  int64_t reservedBytes = 0;
  /// What the matrix library can use for a large product.
  int64_t matmulWorkspaceBytes = 0;
  int64_t devicesPerNode = 1;

  double memoryBytesPerSecond = 0;
  /// Of products in f16 or bf16.
  double halfFlopsPerSecond = 0;
  double tf32FlopsPerSecond = 0;
  /// Of all other arithmetic.
  double f32FlopsPerSecond = 0;

  /// What generated kernels and transforms cost beside their bytes, where that
  /// matters, as on a CPU. Zero leaves each out. Ops are counted for each
  /// element: those that run in vector lanes, and those that cannot.
  double vectorOpsPerSecond = 0, scalarOpsPerSecond = 0;
  double transposedBytesPerSecond = 0;
  double fftFlopsPerSecond = 0;

  /// Between the devices of a node.
  double linkBytesPerSecond = 0;
  /// Between nodes.
  double networkBytesPerSecond = 0;
  double hostLinkBytesPerSecond = 0;

  /// Of the device's share of the host's CPU, for ops that ask to run there.
  double hostFlopsPerSecond = 500e9;
  double hostMemoryBytesPerSecond = 40e9;

  /// Paid by every launch, a collective's too.
  double kernelLatencySeconds = 0;
  /// Paid for each doubling of a collective's group.
  double linkLatencySeconds = 0;
  /// Multiplies the link's latency where a group crosses nodes.
  double networkLatencyFactor = 1;
  double hostLinkLatencySeconds = 0;

  int64_t defaultBudget() const { return deviceMemoryBytes - reservedBytes; }
};

/// Loads a preset (`a100`, `h100`, `h200`, `cpu`) or a JSON file.
Result<Hardware> loadHardware(const std::string &nameOrPath);

/// Reads the text of a hardware file. `name` is used if it gives none.
Result<Hardware> parseHardware(std::string_view json, const std::string &name);

/// The text of a file that needs no base.
std::string formatHardware(const Hardware &hardware);

/// The preset of that name, in any letter case.
std::optional<Hardware> findHardwarePreset(std::string_view name);

} // namespace shardfit

#endif // SHARDFIT_SHARDING_HARDWARE_H
