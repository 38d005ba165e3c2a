//===- Rendezvous.h - Collectives between threads ---------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_RENDEZVOUS_H
#define SHARDFIT_LIB_RUNTIME_CPU_RENDEZVOUS_H

#include "Job.h"

#include "shardfit/Runtime/Core/Device.h"

#include <map>
#include <mutex>

namespace shardfit::runtime {

/// Matches the calls of different devices into shared jobs, which read and
/// write the devices' buffers directly. The nth call of a device on a group, or
/// to a peer, meets the nth of the others. Thread-safe, and never waits.
class Rendezvous {
public:
  Rendezvous(const std::vector<AxisList> &groups, LinkRate link)
      : groups(groups), link(link) {}

  /// These throw if an earlier member's call was different.
  JobPtr joinCollective(int64_t position, const CollectiveCall &call);
  JobPtr joinAsSender(int64_t position, const Message &message);
  JobPtr joinAsReceiver(int64_t position, const Message &message);

private:
  class CollectiveJob;
  class MessageJob;

  /// The jobs of one group or one pair that some member has yet to join.
  template <typename SharedJob>
  struct Channel {
    template <typename Make>
    std::shared_ptr<SharedJob> join(int64_t member, int64_t members,
                                    const Make &make);

    std::vector<int64_t> callsMade;
    /// By their number, with the count of members so far.
    std::map<int64_t, std::pair<std::shared_ptr<SharedJob>, int64_t>> open;
  };
  using Key = std::pair<int64_t, int64_t>;

  std::shared_ptr<MessageJob> joinMessage(Key ends, bool isReceiver,
                                          int64_t bytes);

  const std::vector<AxisList> &groups;
  const LinkRate link;
  std::mutex mutex;
  /// By the group's index and its first member.
  std::map<Key, Channel<CollectiveJob>> collectives;
  /// By the sender and the receiver.
  std::map<Key, Channel<MessageJob>> messages;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_RENDEZVOUS_H
