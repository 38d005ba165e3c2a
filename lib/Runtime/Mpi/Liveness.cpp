//===- Liveness.cpp - Heartbeats and alarms between ranks -----------------===//

#include "Liveness.h"

#include "shardfit/Runtime/Core/Exit.h"
#include "shardfit/Runtime/Failure.h"

#include <algorithm>
#include <thread>

using namespace shardfit::runtime;
using namespace std::chrono_literals;

/// Short enough to travel in one piece, so that receiving it never waits.
static constexpr size_t maxAlarmBytes = 2000;

Liveness::Liveness(const Mpi &mpi, int rank, int size, Seconds timeout)
    : mpi(mpi), rank(rank), timeout(timeout) {
  for (int peer = 0; peer < size; ++peer)
    if ((peer == 0) != (rank == 0))
      peers.push_back({peer, lastPoll});
}

bool Liveness::isSent(MPI_Request &request) const {
  int isDone = 1;
  if (request)
    mpi.check(mpi.MPI_Test(&request, &isDone, MPI_STATUS_IGNORE),
              "reach another rank");
  if (isDone)
    request = nullptr;
  return isDone != 0;
}

void Liveness::beat() {
  for (Peer &peer : peers)
    if (isSent(peer.request))
      mpi.check(mpi.MPI_Isend(nullptr, 0, mpi.byte, peer.rank, tag, mpi.world,
                              &peer.request),
                concat("reach rank ", peer.rank));
}

std::string Liveness::listen() {
  constexpr std::string_view action = "hear from the other ranks";
  std::string text;
  while (text.empty()) {
    int isWaiting = 0, bytes = 0;
    MPI_Status status;
    mpi.check(
        mpi.MPI_Iprobe(MPI_ANY_SOURCE, tag, mpi.world, &isWaiting, &status),
        action);
    if (!isWaiting)
      break;
    mpi.check(mpi.MPI_Get_count(&status, mpi.byte, &bytes), action);
    text.resize(bytes);
    mpi.check(mpi.MPI_Recv(text.data(), bytes, mpi.byte, status.MPI_SOURCE, tag,
                           mpi.world, MPI_STATUS_IGNORE),
              action);
    peers[rank == 0 ? status.MPI_SOURCE - 1 : 0].lastHeard = Clock::now();
  }
  return text;
}

void Liveness::poll() {
  Clock::time_point now = Clock::now();
  if (now - lastPoll < 2ms)
    return;
  // The rest of the timeout is for telling the others.
  Seconds longestSilence = timeout * 0.75;
  // This process was suspended, and perhaps the whole job with it.
  if (now - lastPoll > longestSilence / 2)
    for (Peer &peer : peers)
      peer.lastHeard = now;
  lastPoll = now;
  if (now - lastBeat > std::min<Seconds>(timeout / 16, 1s)) {
    lastBeat = now;
    beat();
  }
  if (std::string cause = listen(); !cause.empty()) {
    if (rank == 0)
      raiseAlarm(cause);
    // The root has printed it.
    exitWithFailure("");
  }
  for (const Peer &peer : peers)
    require(now - peer.lastHeard < longestSilence, "lost rank ", peer.rank,
            ", which has been silent for ", longestSilence.count(), " s");
}

void Liveness::raiseAlarm(const std::string &cause) {
  std::string text = rank == 0 ? cause : concat("rank ", rank, ": ", cause);
  if (rank == 0)
    announceFailure(text);
  // MPI may be what has failed, and then this rank prints the cause itself.
  shardfit::Result<bool> isPrinted = catchFailure([&] {
    for (Peer &peer : peers)
      mpi.MPI_Isend(text.data(),
                    static_cast<int>(std::min(text.size(), maxAlarmBytes)),
                    mpi.byte, peer.rank, tag, mpi.world, &peer.request);
    auto isTold = [&](Peer &peer) { return isSent(peer.request); };
    for (auto end = Clock::now() + std::min<Seconds>(timeout / 8, 5s);
         Clock::now() < end; std::this_thread::sleep_for(1ms))
      if (rank == 0 ? std::ranges::all_of(peers, isTold) : !listen().empty())
        return true;
    return false;
  });
  exitWithFailure(isPrinted && *isPrinted ? "" : text);
}
