//===- Machine.h - What this machine offers ---------------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_MACHINE_H
#define SHARDFIT_RUNTIME_CORE_MACHINE_H

#include <cstdint>
#include <string>
#include <vector>

namespace shardfit::runtime {

/// The cores that the affinity mask and the control group allow.
int64_t availableCores();

/// A text that two processes share if they may run on the same cores.
std::string describeAffinity();

/// Throws unless that much memory is free, because an allocation that Linux
/// grants can still get the process killed when it is touched.
void requireHostMemory(double bytes, std::string_view purpose);

/// Those of LLVM's feature names that this processor is known to lack.
std::vector<std::string>
missingCpuFeatures(const std::vector<std::string> &features);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_MACHINE_H
