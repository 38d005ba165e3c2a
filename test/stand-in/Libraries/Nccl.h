//===- Nccl.h - Communicators and their transfers ---------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_LIBRARIES_NCCL_H
#define SHARDFIT_STANDIN_LIBRARIES_NCCL_H

#include "Machine/Machine.h"

#include <nccl.h>

#include <thread>

namespace shardfit::standin {

enum class TransferKind : uint8_t {
  AllGather,
  ReduceScatter,
  AllReduce,
  Send,
  Receive
};

/// One rank's call.
struct Transfer {
  TransferKind kind = TransferKind::Send;
  uint64_t source = 0, target = 0, count = 0;
  ncclDataType_t type = ncclUint8;
  ncclRedOp_t reduction = ncclSum;
  int peer = 0;
  uint64_t sourceBytes = 0, targetBytes = 0;
  bool isCaptured = false;

  bool isCollective() const { return kind < TransferKind::Send; }
};

/// The calls of all ranks that belong together, while some are missing.
struct Match {
  std::shared_ptr<Meeting> meeting;
  std::shared_ptr<std::vector<Transfer>> transfers;
  size_t firstSeat = 0, seatsTaken = 0;
  std::thread::id firstThread;
  uint64_t firstGroup = 0;
};

/// A sender and a receiver, or -1 twice for the collectives.
using Channel = std::pair<int, int>;

/// What the ranks of one communicator share.
struct Clique {
  uint64_t number = 0;
  /// Of each rank; -1 until it joins.
  std::vector<int> devices;
  /// By channel, and by position in it.
  std::map<std::pair<Channel, uint64_t>, Match> matches;
  /// The color and the key of each rank, for each split so far.
  std::vector<std::map<int, std::pair<int, int>>> splits;
  /// By split and color.
  std::map<std::pair<size_t, int>, std::shared_ptr<Clique>> children;
};

struct Communicator {
  std::shared_ptr<Context> context;
  std::shared_ptr<Clique> clique;
  int rank = 0;
  std::shared_ptr<bool> aborted = std::make_shared<bool>(false);
  /// The number of calls so far, by channel and by whether they receive.
  std::map<std::pair<Channel, bool>, uint64_t> issued;
  size_t splitCount = 0;
  /// The network has failed: its work never ends, and a poll says why.
  bool hasLostPeer = false;
  /// While a call is in progress: tries to finish it, and says if it did.
  std::function<bool()> finishCall;
  std::vector<std::shared_ptr<StreamHandle>> unpolledStreams;

  void releaseStreams() {
    for (const auto &stream : unpolledStreams)
      stream->awaitsPoll = false;
    unpolledStreams.clear();
  }
  int size() const { return static_cast<int>(clique->devices.size()); }
};

/// Runs an entry point; `ncclSuccess` becomes what the body returns.
ncclResult_t ncclCall(const char *name,
                      const std::function<ncclResult_t(Machine &)> &body,
                      Machine::Mode mode = Machine::NeedsHealth);

/// A communicator that has no call in progress.
std::shared_ptr<Communicator> findIdle(Machine &machine, ncclComm_t handle);

/// Fails if the calling thread's open group holds transfers.
void requireNoGroupedTransfers();

/// Misuse from which NCCL does not recover.
template <typename... Parts>
[[noreturn]] void failUsage(const Parts &...parts) {
  fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, parts...);
}

const char *nameOf(TransferKind kind);
std::string describe(const Transfer &transfer);

/// Checks a call by itself, and fills in the sizes of its buffers.
void checkTransfer(Memory &memory, const Communicator &communicator,
                   Transfer &transfer);

/// Moves the data. A send comes before its receive, collectives in rank order.
void runTransfers(Memory &memory, const std::vector<Transfer> &transfers,
                  const std::vector<Actor> &actors);

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_LIBRARIES_NCCL_H
