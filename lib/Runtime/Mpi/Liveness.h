//===- Liveness.h - Heartbeats and alarms between ranks ---------*- C++ -*-===//
//
// MPI does not say when a peer has died, and a launcher cannot see one that is
// frozen or cut off. So the root and each other rank exchange heartbeats, which
// are empty messages. A message with text is an alarm.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_LIB_RUNTIME_MPI_LIVENESS_H
#define SHARDFIT_LIB_RUNTIME_MPI_LIVENESS_H

#include "Library.h"

#include <chrono>
#include <string>
#include <vector>

namespace shardfit::runtime {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// For the thread that calls MPI.
class Liveness {
public:
  /// Other messages must use higher tags.
  static constexpr int tag = 0;

  Liveness(const Mpi &mpi, int rank, int size, Seconds timeout);

  /// Sends the heartbeats that are due. Throws if a peer has fallen silent, and
  /// does not return if one has raised an alarm.
  void poll();
  /// Has the root print the cause, and every rank exit with 1.
  [[noreturn]] void raiseAlarm(const std::string &cause);

private:
  struct Peer {
    int rank = 0;
    Clock::time_point lastHeard;
    /// Of the latest heartbeat, until it is on its way.
    MPI_Request request = nullptr;
  };

  /// Hears all waiting messages, up to the first alarm, whose text it returns.
  std::string listen();
  void beat();
  bool isSent(MPI_Request &request) const;

  const Mpi &mpi;
  const int rank;
  const Seconds timeout;
  /// All others for the root, and the root for the others.
  std::vector<Peer> peers;
  Clock::time_point lastPoll = Clock::now(), lastBeat = lastPoll;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_MPI_LIVENESS_H
