//===- HardwarePresets.cpp - The machines known by name -------------------===//

#include "shardfit/Sharding/Hardware.h"

#include "shardfit/Support/Text.h"

using namespace shardfit;

static constexpr int64_t mebibyte = int64_t{1} << 20;
static constexpr int64_t gibibyte = int64_t{1} << 30;

static Hardware a100() {
  return {.name = "a100",
          .deviceMemoryBytes = 80 * gibibyte,
          .reservedBytes = 3 * gibibyte,
          .matmulWorkspaceBytes = 4 * mebibyte,
          .devicesPerNode = 8,
          .memoryBytesPerSecond = 2e12,
          .halfFlopsPerSecond = 271e12,
          .tf32FlopsPerSecond = 135e12,
          .f32FlopsPerSecond = 17e12,
          .linkBytesPerSecond = 235e9,
          .networkBytesPerSecond = 25e9,
          .hostLinkBytesPerSecond = 25e9,
          .kernelLatencySeconds = 6.6e-6,
          .linkLatencySeconds = 1.4e-6,
          .networkLatencyFactor = 8,
          .hostLinkLatencySeconds = 8e-6};
}

static Hardware h100() {
  return {.name = "h100",
          .deviceMemoryBytes = 80 * gibibyte,
          .reservedBytes = 3 * gibibyte,
          .matmulWorkspaceBytes = 32 * mebibyte,
          .devicesPerNode = 8,
          .memoryBytesPerSecond = 3.35e12,
          .halfFlopsPerSecond = 795e12,
          .tf32FlopsPerSecond = 398e12,
          .f32FlopsPerSecond = 54e12,
          .linkBytesPerSecond = 370e9,
          .networkBytesPerSecond = 50e9,
          .hostLinkBytesPerSecond = 50e9,
          .kernelLatencySeconds = 7e-6,
          .linkLatencySeconds = 6e-6,
          .networkLatencyFactor = 2,
          .hostLinkLatencySeconds = 8e-6};
}

static Hardware h200() {
  Hardware hardware = h100();
  hardware.name = "h200";
  hardware.deviceMemoryBytes = 141 * gibibyte;
  hardware.memoryBytesPerSecond = 4.8e12;
  hardware.linkBytesPerSecond = 368e9;
  hardware.hostLinkBytesPerSecond = 55e9;
  return hardware;
}

/// Nominal: one core for each device, and every link a copy in memory.
static Hardware cpu() {
  return {.name = "cpu",
          .deviceMemoryBytes = 16 * gibibyte,
          .devicesPerNode = 1 << 20,
          .memoryBytesPerSecond = 20e9,
          .halfFlopsPerSecond = 80e9,
          .tf32FlopsPerSecond = 80e9,
          .f32FlopsPerSecond = 80e9,
          .linkBytesPerSecond = 8e9,
          .networkBytesPerSecond = 1e9,
          .hostLinkBytesPerSecond = 8e9,
          .kernelLatencySeconds = 1e-6,
          .linkLatencySeconds = 10e-6,
          .networkLatencyFactor = 5,
          .hostLinkLatencySeconds = 5e-6};
}

std::optional<Hardware> shardfit::findHardwarePreset(std::string_view name) {
  for (const Hardware &preset : {a100(), h100(), h200(), cpu()})
    if (preset.name == toLower(name))
      return preset;
  return std::nullopt;
}
