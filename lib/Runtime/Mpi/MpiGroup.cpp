//===- MpiGroup.cpp - The processes that a launcher started ---------------===//
//
// One thread makes every MPI call, and none that waits for a peer but the first
// and the last. So it can always notice a failure, and end the process.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Runtime/Mpi/MpiGroup.h"

#include "Liveness.h"

#include "shardfit/Runtime/Core/Exit.h"
#include "shardfit/Runtime/Failure.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

using namespace shardfit;
using namespace shardfit::runtime;
using namespace std::chrono_literals;

/// MPI counts in an int.
static constexpr int64_t maxMessageBytes = int64_t{1} << 30;

namespace {
struct Posting {
  Parcel parcel;
  std::function<void()> onDone;
};

/// The messages that MPI is working on.
class Transfers {
public:
  explicit Transfers(const Mpi &mpi) : mpi(mpi) {}

  void start(Posting posting);
  /// Returns whether any message finished.
  bool advance();
  bool isEmpty() const { return pieces.empty(); }
  /// A peer that a message of the step waits for.
  std::optional<int64_t> findAwaitedPeer() const;

private:
  struct Piece {
    /// The last piece to let go of it calls `onDone`.
    std::shared_ptr<Posting> posting;
    int bytes;
  };

  void checkArrival(const Piece &piece, const MPI_Status &status,
                    int error) const;

  const Mpi &mpi;
  std::vector<Piece> pieces;
  std::vector<MPI_Request> requests;
  std::vector<int> finished;
  std::vector<MPI_Status> statuses;
};

class MpiGroup : public ProcessGroup {
public:
  explicit MpiGroup(Seconds timeout) : mpi(Mpi::load()), timeout(timeout) {
    thread = std::thread([this] { serve(); });
    awaitPhase(Phase::Running, "start");
  }
  ~MpiGroup() override {
    tellThread([&] { isLeaving = true; });
    awaitPhase(Phase::Ended, "finish");
    thread.join();
  }

  void post(const Parcel &parcel, std::function<void()> onDone) override {
    tellThread([&] { postings.push_back({parcel, std::move(onDone)}); });
  }

  void reportFailure(const std::string &cause) override {
    tellThread([&] { failure = failure.value_or(cause); });
    // The thread ends the process, unless it is stuck in MPI.
    std::this_thread::sleep_for(timeout / 2);
    exitWithFailure(cause);
  }

private:
  enum class Phase : uint8_t { Starting, Running, Ended };

  void tellThread(const std::function<void()> &change) {
    std::scoped_lock lock(mutex);
    change();
    hasNews = true;
    news.notify_one();
  }

  void enterPhase(Phase next) {
    std::scoped_lock lock(mutex);
    phase = next;
    phaseChanged.notify_one();
  }

  /// Starting and finishing wait inside MPI for all ranks.
  void awaitPhase(Phase awaited, std::string_view verb) {
    std::unique_lock lock(mutex);
    if (!phaseChanged.wait_for(lock, timeout, [&] { return phase == awaited; }))
      exitWithFailure(concat("gave up waiting for the other ranks to ", verb,
                             " after ", timeout.count(), " s"));
  }

  void startMpi();
  void moveMessages(Liveness &liveness);
  void serve();

  const Mpi mpi;
  const Seconds timeout;
  std::mutex mutex;
  std::condition_variable news, phaseChanged;
  Phase phase = Phase::Starting;
  std::vector<Posting> postings;
  std::optional<std::string> failure;
  bool hasNews = false, isLeaving = false;
  std::thread thread;
};
} // namespace

void Transfers::start(Posting posting) {
  auto shared = std::make_shared<Posting>(std::move(posting));
  const Parcel &parcel = shared->parcel;
  auto peer = static_cast<int>(parcel.peer);
  auto tag = static_cast<int>(Liveness::tag + 1 + parcel.channel);
  for (int64_t done = 0; done < parcel.bytes; done += maxMessageBytes) {
    auto bytes =
        static_cast<int>(std::min(parcel.bytes - done, maxMessageBytes));
    pieces.push_back({shared, bytes});
    auto call = [&](auto *function) {
      return function(parcel.data + done, bytes, mpi.byte, peer, tag, mpi.world,
                      &requests.emplace_back());
    };
    mpi.check(parcel.isSend ? call(mpi.MPI_Isend) : call(mpi.MPI_Irecv),
              "start a message");
  }
}

void Transfers::checkArrival(const Piece &piece, const MPI_Status &status,
                             int error) const {
  const Parcel &parcel = piece.posting->parcel;
  int kind = MPI_SUCCESS, bytes = piece.bytes;
  mpi.MPI_Error_class(error, &kind);
  if (!parcel.isSend && kind == MPI_SUCCESS)
    mpi.MPI_Get_count(&status, mpi.byte, &bytes);
  require(kind != MPI_ERR_TRUNCATE && bytes == piece.bytes,
          "the devices disagree on their collectives: a message from rank ",
          parcel.peer, " does not have ", parcel.bytes, " bytes");
  if (error != MPI_SUCCESS)
    mpi.check(error, concat("reach rank ", parcel.peer));
}

bool Transfers::advance() {
  if (pieces.empty())
    return false;
  finished.resize(pieces.size());
  statuses.resize(pieces.size());
  int count = 0;
  int outcome =
      mpi.MPI_Testsome(static_cast<int>(requests.size()), requests.data(),
                       &count, finished.data(), statuses.data());
  if (outcome != MPI_ERR_IN_STATUS)
    mpi.check(outcome, "reach the other ranks");
  for (int i = 0; i < count; ++i) {
    Piece &piece = pieces[finished[i]];
    checkArrival(piece, statuses[i],
                 outcome == MPI_SUCCESS ? MPI_SUCCESS : statuses[i].MPI_ERROR);
    if (piece.posting.use_count() == 1)
      piece.posting->onDone();
    piece.posting.reset();
    requests[finished[i]] = nullptr;
  }
  std::erase(requests, nullptr);
  std::erase_if(pieces, [](const Piece &piece) { return !piece.posting; });
  return count > 0;
}

std::optional<int64_t> Transfers::findAwaitedPeer() const {
  for (const Piece &piece : pieces)
    if (piece.posting->parcel.channel != Parcel::hostChannel)
      return piece.posting->parcel.peer;
  return std::nullopt;
}

void MpiGroup::startMpi() {
  constexpr std::string_view action = "start MPI";
  int support = 0, rank = 0, size = 0;
  mpi.check(
      mpi.MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &support),
      action);
  mpi.check(mpi.MPI_Comm_set_errhandler(mpi.world, mpi.returnErrors), action);
  mpi.check(mpi.MPI_Comm_rank(mpi.world, &rank), action);
  mpi.check(mpi.MPI_Comm_size(mpi.world, &size), action);
  ownRank = rank;
  rankCount = size;
}

/// MPI moves data only while it is called, so this polls: without a pause just
/// after something has happened, and ever more lazily later.
void MpiGroup::moveMessages(Liveness &liveness) {
  Transfers transfers(mpi);
  Clock::time_point lastActivity = Clock::now();
  for (Seconds pause = 0s;;) {
    std::vector<Posting> taken;
    {
      std::unique_lock lock(mutex);
      if (pause > 0s)
        news.wait_for(lock, pause, [&] { return hasNews; });
      hasNews = false;
      if (failure)
        fail(*failure);
      if (isLeaving)
        return;
      taken.swap(postings);
    }
    for (Posting &posting : taken)
      transfers.start(std::move(posting));
    if (transfers.advance() || !taken.empty())
      lastActivity = Clock::now();
    liveness.poll();

    Seconds quiet = Clock::now() - lastActivity;
    std::optional<int64_t> awaited = transfers.findAwaitedPeer();
    if (awaited && quiet > timeout)
      fail("gave up waiting for a collective with rank ", *awaited, " after ",
           timeout.count(), " s");
    if (transfers.isEmpty())
      pause = 10ms;
    else if (quiet < 100us)
      pause = 0s;
    else
      pause = awaited || quiet < 100ms ? 50us : 1ms;
  }
}

void MpiGroup::serve() {
  if (Status started = catchFailure([&] { startMpi(); }); !started)
    exitWithFailure(started.error().message);
  Liveness liveness(mpi, static_cast<int>(rank()), static_cast<int>(size()),
                    timeout);
  enterPhase(Phase::Running);
  if (Status moved = catchFailure([&] { moveMessages(liveness); }); !moved)
    liveness.raiseAlarm(moved.error().message);
  mpi.MPI_Finalize();
  enterPhase(Phase::Ended);
}

std::unique_ptr<ProcessGroup> runtime::joinMpiGroup(double timeoutSeconds) {
  return std::make_unique<MpiGroup>(Seconds(timeoutSeconds));
}
