//===- Communicators.h - The NCCL calls of one device -----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_COMMUNICATORS_H
#define SHARDFIT_LIB_RUNTIME_CUDA_COMMUNICATORS_H

#include "Libraries.h"
#include "Watchdog.h"

#include "shardfit/Runtime/Core/Device.h"

#include <deque>

namespace shardfit::runtime {

/// One communicator for the whole mesh, ranked by position, which also carries
/// all messages, and one split from it for each other group.
class Communicators {
public:
  /// Every device makes this at the same time, with its context current.
  Communicators(const Manifest &manifest, int64_t position,
                const ncclUniqueId &id, const Watchdog &watchdog);
  ~Communicators();
  Communicators(const Communicators &) = delete;
  Communicators &operator=(const Communicators &) = delete;

  void collective(CUstream stream, const CollectiveCall &call);
  void sendAndReceive(CUstream stream, std::span<const Message> sends,
                      std::span<const Message> receives);
  /// Throws an error that has come up since a call returned.
  void checkHealth() const;

private:
  struct Group {
    ncclComm_t communicator;
    int64_t size;
  };

  explicit Communicators(const Watchdog &watchdog) : watchdog(watchdog) {}

  ncclComm_t split(const AxisList &axes, int64_t position);
  void transfer(ncclComm_t communicator, CUstream stream,
                std::span<const Message> sends,
                std::span<const Message> receives);
  void allToAll(const Group &group, CUstream stream,
                const CollectiveCall &call);
  void complete(ncclResult_t status, ncclComm_t communicator,
                std::string_view action) const;

  const Nccl &nccl = Nccl::get();
  const Watchdog &watchdog;
  /// The whole mesh's is first. NCCL may fill in an entry after a call returns,
  /// so entries must not move.
  std::deque<ncclComm_t> owned;
  std::vector<Group> groups;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_COMMUNICATORS_H
