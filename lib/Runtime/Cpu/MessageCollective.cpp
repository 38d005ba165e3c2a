//===- MessageCollective.cpp - Collectives that span processes ------------===//

#include "MessageCollective.h"

#include "shardfit/Runtime/Core/Reduce.h"

using namespace shardfit;
using namespace shardfit::runtime;

int64_t MessageCollective::stagingBytes(int64_t members) {
  return std::max<int64_t>(int64_t{2} << 20, members * 64);
}

/// An all-reduce is cut into pieces too, of which the last may be short or
/// empty.
MessageCollective::Piece MessageCollective::pieceOf(int64_t member) const {
  int64_t count = call.shape.count;
  if (call.shape.kind != CollectiveKind::AllReduce)
    return {member * count, count};
  int64_t size = divideUp(count, std::ssize(members));
  int64_t begin = std::min(member * size, count);
  return {begin, std::min(size, count - begin)};
}

/// Reduces this member's piece of all sources, in rounds that fit the staging.
void MessageCollective::reducePieces(std::byte *target) const {
  const CollectiveShape &shape = call.shape;
  int64_t size = std::ssize(members), width = byteWidth(shape.elementType);
  int64_t slice = stagingBytes(size) / size / width;
  auto *source = const_cast<std::byte *>(call.source);
  for (int64_t done = 0; done < pieceOf(0).count; done += slice) {
    auto countOf = [&](int64_t member) {
      return std::clamp<int64_t>(pieceOf(member).count - done, 0, slice);
    };
    auto sliceOf = [&](int64_t member) {
      return source + (pieceOf(member).begin + done) * width;
    };
    std::vector<Message> sends, receives;
    std::vector<const std::byte *> terms;
    for (int64_t peer = 0; peer < size; ++peer) {
      if (peer != self && countOf(peer) > 0)
        sends.push_back({members[peer], sliceOf(peer), countOf(peer) * width});
      if (countOf(self) == 0)
        continue;
      std::byte *staged = staging + peer * slice * width;
      terms.push_back(peer == self ? sliceOf(self) : staged);
      if (peer != self)
        receives.push_back({members[peer], staged, countOf(self) * width});
    }
    device.sendAndReceive(stream, sends, receives);
    if (!terms.empty())
      enqueueJob(makeRangeJob({countOf(self), Chunking::copyGrainBytes / width},
                              [=](int64_t begin, int64_t end) {
                                reduceElements(shape.elementType,
                                               shape.reduction, terms, begin,
                                               end,
                                               target + (done + begin) * width);
                              }));
  }
}

void MessageCollective::spread(
    const std::function<const std::byte *(int64_t)> &sourceFor) const {
  int64_t width = byteWidth(call.shape.elementType);
  int64_t sentBytes = pieceOf(self).count * width;
  std::vector<Message> sends, receives;
  for (int64_t peer = 0; peer < std::ssize(members); ++peer) {
    Piece piece = pieceOf(peer);
    if (peer != self && sentBytes > 0)
      sends.push_back(
          {members[peer], const_cast<std::byte *>(sourceFor(peer)), sentBytes});
    if (peer != self && piece.count > 0)
      receives.push_back({members[peer], call.target + piece.begin * width,
                          piece.count * width});
  }
  device.sendAndReceive(stream, sends, receives);
  std::byte *own = call.target + pieceOf(self).begin * width;
  if (sourceFor(self) != own)
    device.copy(stream, sourceFor(self), own, sentBytes);
}

void MessageCollective::enqueue() const {
  int64_t width = byteWidth(call.shape.elementType);
  switch (call.shape.kind) {
  case CollectiveKind::AllGather:
    return spread([&](int64_t) { return call.source; });
  case CollectiveKind::AllToAll:
    return spread([&](int64_t peer) {
      return call.source + pieceOf(peer).begin * width;
    });
  case CollectiveKind::ReduceScatter:
    return reducePieces(call.target);
  case CollectiveKind::AllReduce:
    std::byte *own = call.target + pieceOf(self).begin * width;
    reducePieces(own);
    return spread([&](int64_t) { return own; });
  }
}
