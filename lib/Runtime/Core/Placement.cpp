//===- Placement.cpp - Which process drives which device ------------------===//

#include "shardfit/Runtime/Core/Placement.h"

#include "shardfit/Runtime/Failure.h"

#include <algorithm>
#include <numeric>

using namespace shardfit;
using namespace shardfit::runtime;

Placement::Placement(const Manifest &manifest, int64_t rankCount)
    : positions(rankCount), homes(manifest.deviceCount) {
  int64_t devices = manifest.deviceCount;
  require(rankCount <= devices, "the launcher started ", rankCount,
          " ranks, but the program has only ", counted(devices, "device"),
          "; start at most ", counted(devices, "rank"));
  std::vector<int64_t> byId(devices);
  std::iota(byId.begin(), byId.end(), 0);
  if (!manifest.deviceIds.empty())
    std::ranges::sort(byId, {}, [&](int64_t position) {
      return manifest.deviceIds[position];
    });
  auto next = byId.begin();
  for (int64_t rank = 0; rank < rankCount; ++rank) {
    int64_t count = devices / rankCount + (rank < devices % rankCount ? 1 : 0);
    for (int64_t index = 0; index < count; ++index, ++next) {
      positions[rank].push_back(*next);
      homes[*next] = {rank, index};
    }
  }
}

int64_t Placement::countDevicesOf(std::span<const int64_t> ranks) const {
  int64_t count = 0;
  for (int64_t rank : ranks)
    count += std::ssize(positions[rank]);
  return count;
}
