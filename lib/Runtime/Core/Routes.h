//===- Routes.h - One device's part in moving data --------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CORE_ROUTES_H
#define SHARDFIT_LIB_RUNTIME_CORE_ROUTES_H

#include "shardfit/Runtime/Core/Device.h"

namespace shardfit::runtime {

/// A permutation, resolved for one device. Peers are positions in the mesh.
struct PermutationRoute {
  PermutationRoute(const PermutationInfo &info, int64_t position);

  /// Not the device itself.
  std::vector<int64_t> receivers;
  /// Perhaps the device itself. With none, it gets zeros.
  std::optional<int64_t> sender;
};

/// An exchange, resolved for one device: it packs, sends and receives, then
/// unpacks.
struct ExchangeRoute {
  /// A run of the staging buffer, or else of the source or the target.
  struct Piece {
    int64_t peer, offset, bytes;
    bool isStaged;
  };

  ExchangeRoute(const ExchangeInfo &info, int64_t position);

  std::vector<Piece> sends, receives;
  /// From the source to staging, and from staging to the target.
  std::vector<BoxCopy> packs, unpacks;
  std::optional<BoxCopy> local;
  int64_t sourceBytes = 0, targetBytes = 0, stagingBytes = 0;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CORE_ROUTES_H
