//===- Placement.h - Which process drives which device ----------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_PLACEMENT_H
#define SHARDFIT_RUNTIME_CORE_PLACEMENT_H

#include "shardfit/Runtime/Artifact.h"

#include <span>

namespace shardfit::runtime {

/// Each rank gets a run of devices in the order of their ids. Where the ranks
/// do not divide the devices, the first ranks get one more.
class Placement {
public:
  /// Throws if there are more ranks than devices.
  Placement(const Manifest &manifest, int64_t rankCount);

  const std::vector<int64_t> &positionsOf(int64_t rank) const {
    return positions[rank];
  }
  int64_t countDevicesOf(std::span<const int64_t> ranks) const;
  int64_t rankOf(int64_t position) const { return homes[position].rank; }
  /// The device's place among those of its rank.
  int64_t localIndexOf(int64_t position) const { return homes[position].index; }

private:
  struct Home {
    int64_t rank = 0, index = 0;
  };

  std::vector<std::vector<int64_t>> positions;
  std::vector<Home> homes;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_PLACEMENT_H
