//===- Probes.h - Small programs that each show one rate --------*- C++ -*-===//

#ifndef SHARDFIT_TOOLS_SHARDFIT_PROBES_H
#define SHARDFIT_TOOLS_SHARDFIT_PROBES_H

#include "shardfit/Runtime/Artifact.h"
#include "shardfit/Sharding/Hardware.h"

namespace shardfit {

/// Every device runs `text`, which is the program of one device.
struct Probe {
  std::string name;
  /// What it finds. Its time depends only on this and on earlier probes'.
  double Hardware::*field = nullptr;
  bool isLatency = false;
  std::string text;
};

std::vector<Probe> listProbes(Target target, int64_t devices);

} // namespace shardfit

#endif // SHARDFIT_TOOLS_SHARDFIT_PROBES_H
