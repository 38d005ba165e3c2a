//===- ProcessGroup.h - The processes of one run ----------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_PROCESSGROUP_H
#define SHARDFIT_RUNTIME_CORE_PROCESSGROUP_H

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardfit::runtime {

/// One end of a message between two processes. Those of one sender, receiver
/// and channel match in the order of their posting, and agree on their size.
struct Parcel {
  /// Carries the host's messages, which may wait for any time. The higher
  /// channels carry the step's, which have a deadline.
  static constexpr int64_t hostChannel = 0;

  int64_t peer = 0, channel = hostChannel;
  std::byte *data = nullptr;
  int64_t bytes = 0;
  bool isSend = false;
};

/// Processes have ranks from 0, and rank 0 is the root.
class ProcessGroup {
public:
  /// This process by itself.
  static ProcessGroup &alone();
  virtual ~ProcessGroup() = default;

  int64_t rank() const { return ownRank; }
  int64_t size() const { return rankCount; }
  bool isRoot() const { return ownRank == 0; }

  /// Returns at once. Another thread calls `onDone` when the data has arrived,
  /// or may be overwritten. Thread-safe.
  virtual void post(const Parcel &parcel, std::function<void()> onDone) = 0;
  /// Ends the run on the other ranks. It may end this process too, rather than
  /// free memory that messages are using. Thread-safe.
  virtual void reportFailure(const std::string &cause) = 0;

  // The rest wait, and are for one thread.

  void send(int64_t peer, std::span<const std::byte> data);
  void receive(int64_t peer, std::span<std::byte> data);
  /// Each rank's text on the root, and nothing elsewhere.
  std::vector<std::string> gather(const std::string &text);
  /// The root's text.
  std::string broadcast(const std::string &text);
  std::vector<std::string> allGather(const std::string &text);
  bool isTrueOnAll(bool condition);
  void barrier() { isTrueOnAll(true); }
  /// The ranks on this machine, this one too, that give the same `resource`.
  std::vector<int64_t> findRanksSharing(std::string_view resource);

protected:
  int64_t ownRank = 0, rankCount = 1;

private:
  void postAndWait(const Parcel &parcel);
  void sendText(int64_t peer, const std::string &text);
  std::string receiveText(int64_t peer);
};

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_PROCESSGROUP_H
