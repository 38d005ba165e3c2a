//===- ThreadRanks.cpp - Ranks as threads of one process ------------------===//

#include "ThreadRanks.h"

#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

using namespace shardfit::runtime;

/// The other ranks would wait for ever.
[[noreturn]] static void abortTest(const std::string &cause) {
  std::fprintf(stderr, "a rank failed: %s\n", cause.c_str());
  std::abort();
}

namespace {
/// Buffers nothing, which is the least that MPI promises.
class Post {
public:
  ~Post() {
    std::scoped_lock lock(mutex);
    isClosed = true;
    matched.notify_one();
  }

  void add(int64_t rank, const Parcel &parcel, std::function<void()> onDone) {
    std::scoped_lock lock(mutex);
    Queues &queues = parcel.isSend
                         ? channels[{rank, parcel.peer, parcel.channel}]
                         : channels[{parcel.peer, rank, parcel.channel}];
    (parcel.isSend ? queues.sends : queues.receives)
        .push_back({parcel, std::move(onDone)});
    if (queues.sends.empty() || queues.receives.empty())
      return;
    pairs.emplace_back(queues.sends.front(), queues.receives.front());
    queues.sends.pop_front();
    queues.receives.pop_front();
    matched.notify_one();
  }

private:
  struct End {
    Parcel parcel;
    std::function<void()> onDone;
  };
  struct Queues {
    std::deque<End> sends, receives;
  };

  void deliver() {
    while (true) {
      std::unique_lock lock(mutex);
      matched.wait(lock, [&] { return isClosed || !pairs.empty(); });
      if (pairs.empty())
        return;
      // The latest first: nothing promises an order of completion.
      auto [send, receive] = pairs.back();
      pairs.pop_back();
      lock.unlock();
      if (send.parcel.bytes != receive.parcel.bytes)
        abortTest("the ends of a message differ in size");
      std::memcpy(receive.parcel.data, send.parcel.data, send.parcel.bytes);
      send.onDone();
      receive.onDone();
    }
  }

  std::mutex mutex;
  std::condition_variable matched;
  std::map<std::tuple<int64_t, int64_t, int64_t>, Queues> channels;
  std::vector<std::pair<End, End>> pairs;
  bool isClosed = false;
  std::jthread courier{[this] { deliver(); }};
};

class ThreadRank : public ProcessGroup {
public:
  ThreadRank(Post &office, int64_t rank, int64_t count) : office(office) {
    ownRank = rank;
    rankCount = count;
  }

  void post(const Parcel &parcel, std::function<void()> onDone) override {
    office.add(rank(), parcel, std::move(onDone));
  }
  void reportFailure(const std::string &cause) override { abortTest(cause); }

private:
  Post &office;
};
} // namespace

void test::runOnRanks(int64_t count,
                      const std::function<void(ProcessGroup &)> &body) {
  Post office;
  std::vector<std::jthread> threads;
  for (int64_t rank = 0; rank < count; ++rank)
    threads.emplace_back([&, rank] {
      ThreadRank group(office, rank, count);
      body(group);
    });
}
