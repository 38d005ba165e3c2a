//===- Rendezvous.cpp - Collectives between threads -----------------------===//

#include "Rendezvous.h"

#include "shardfit/Runtime/Core/Reduce.h"
#include "shardfit/Runtime/Failure.h"

#include <array>
#include <cstring>

using namespace shardfit;
using namespace shardfit::runtime;

/// A chunk is a range of one piece. Reductions go in the order of the ranks,
/// and are computed once, so every rank gets the same bits.
class Rendezvous::CollectiveJob : public Job {
public:
  CollectiveJob(const CollectiveShape &shape, int64_t ranks)
      : Job(split(shape).count() *
                (shape.kind == CollectiveKind::AllReduce ? 1 : ranks),
            ranks),
        shape(shape), sources(ranks), targets(ranks), ranges(split(shape)) {}

  void run(int64_t chunk) override {
    int64_t rank = chunk / ranges.count(), range = chunk % ranges.count();
    int64_t begin = ranges.begin(range), end = ranges.end(range);
    int64_t width = byteWidth(shape.elementType);
    int64_t offset = begin * width, bytes = (end - begin) * width;
    int64_t pieceBytes = shape.count * width;
    switch (shape.kind) {
    case CollectiveKind::AllGather:
      for (std::byte *target : targets)
        std::memcpy(target + rank * pieceBytes + offset, sources[rank] + offset,
                    bytes);
      break;
    case CollectiveKind::AllToAll:
      for (int64_t peer = 0; peer < std::ssize(targets); ++peer)
        std::memcpy(targets[peer] + rank * pieceBytes + offset,
                    sources[rank] + peer * pieceBytes + offset, bytes);
      break;
    case CollectiveKind::ReduceScatter:
      reduceElements(shape.elementType, shape.reduction, sources,
                     rank * shape.count + begin, rank * shape.count + end,
                     targets[rank] + offset);
      break;
    case CollectiveKind::AllReduce:
      reduceElements(shape.elementType, shape.reduction, sources, begin, end,
                     targets.front() + offset);
      for (std::byte *target : std::span(targets).subspan(1))
        std::memcpy(target + offset, targets.front() + offset, bytes);
      break;
    }
  }

  const CollectiveShape shape;
  std::vector<const std::byte *> sources;
  std::vector<std::byte *> targets;

private:
  static Chunking split(const CollectiveShape &shape) {
    return {shape.count,
            Chunking::copyGrainBytes / byteWidth(shape.elementType)};
  }

  const Chunking ranges;
};

class Rendezvous::MessageJob : public Job {
public:
  explicit MessageJob(Chunking bytes) : Job(bytes.count(), 2), bytes(bytes) {}

  void run(int64_t chunk) override {
    std::memcpy(target + bytes.begin(chunk), source + bytes.begin(chunk),
                bytes.size(chunk));
  }

  const Chunking bytes;
  const std::byte *source = nullptr;
  std::byte *target = nullptr;
};

template <typename SharedJob>
template <typename Make>
std::shared_ptr<SharedJob>
Rendezvous::Channel<SharedJob>::join(int64_t member, int64_t members,
                                     const Make &make) {
  callsMade.resize(members);
  auto entry = open.try_emplace(callsMade[member]++).first;
  auto &[job, joined] = entry->second;
  if (!job)
    job = make();
  std::shared_ptr<SharedJob> shared = job;
  if (++joined == members)
    open.erase(entry);
  return shared;
}

static std::string describe(const CollectiveShape &shape) {
  constexpr auto names = std::to_array<std::string_view>(
      {"all-gather", "reduce-scatter", "all-reduce", "all-to-all"});
  std::string text = concat(names[static_cast<size_t>(shape.kind)], " of ",
                            shape.count, " x ", toString(shape.elementType));
  if (shape.reduction != Reduction::Sum)
    text += concat(" by ", toString(shape.reduction));
  return text;
}

JobPtr Rendezvous::joinCollective(int64_t position,
                                  const CollectiveCall &call) {
  const AxisList &axes = groups[call.group];
  int64_t rank = indexIn(axes, position), ranks = sizeOf(axes);
  std::scoped_lock lock(mutex);
  std::shared_ptr<CollectiveJob> job =
      collectives[{call.group, peerIn(axes, position, 0)}].join(
          rank, ranks, [&] {
            auto made = std::make_shared<CollectiveJob>(call.shape, ranks);
            made->linkSeconds =
                link.secondsFor(bytesReceived(call.shape, ranks));
            return made;
          });
  if (job->shape != call.shape)
    fail("the devices disagree on their collectives: this one's ",
         describe(call.shape), " meets a peer's ", describe(job->shape));
  job->sources[rank] = call.source;
  job->targets[rank] = call.target;
  return job;
}

std::shared_ptr<Rendezvous::MessageJob>
Rendezvous::joinMessage(Key ends, bool isReceiver, int64_t bytes) {
  std::scoped_lock lock(mutex);
  std::shared_ptr<MessageJob> job =
      messages[ends].join(isReceiver ? 1 : 0, 2, [&] {
        return std::make_shared<MessageJob>(
            Chunking{bytes, Chunking::copyGrainBytes});
      });
  require(job->bytes.total == bytes,
          "the devices disagree on their collectives: a message from device ",
          ends.first, " to device ", ends.second, " has ", bytes,
          " bytes at one end and ", job->bytes.total, " at the other");
  return job;
}

JobPtr Rendezvous::joinAsSender(int64_t position, const Message &message) {
  std::shared_ptr<MessageJob> job =
      joinMessage({position, message.peer}, false, message.bytes);
  job->source = message.data;
  return job;
}

JobPtr Rendezvous::joinAsReceiver(int64_t position, const Message &message) {
  std::shared_ptr<MessageJob> job =
      joinMessage({message.peer, position}, true, message.bytes);
  job->target = message.data;
  return job;
}
