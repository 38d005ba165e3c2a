//===- Routes.cpp - One device's part in moving data ----------------------===//

#include "Routes.h"

#include <map>

using namespace shardfit;
using namespace shardfit::runtime;

PermutationRoute::PermutationRoute(const PermutationInfo &info,
                                   int64_t position) {
  int64_t rank = indexIn(info.from, position);
  // With no axes at all, the one rank sends to itself.
  if (info.pairs.empty() && info.to.size() == info.from.size()) {
    receivers.push_back(peerIn(info.to, position, rank));
    sender = peerIn(info.from, position, indexIn(info.to, position));
  }
  for (auto [from, to] : info.pairs) {
    if (from == rank)
      receivers.push_back(peerIn(info.from, position, to));
    if (to == rank)
      sender = peerIn(info.from, position, from);
  }
  std::erase(receivers, position);
}

ExchangeRoute::ExchangeRoute(const ExchangeInfo &info, int64_t position) {
  Shape sourceShape = info.exchange.sourceShape();
  Shape targetShape = info.exchange.targetShape();
  int64_t width = info.elementBytes;
  sourceBytes = elementCount(sourceShape) * width;
  targetBytes = elementCount(targetShape) * width;
  Shape origin(sourceShape.size(), 0);

  ExchangePart part = expandExchange(info.exchange, position);
  // A box that goes to several peers is packed once.
  std::map<std::pair<Shape, Shape>, int64_t> packedAt;
  for (const BoxTransfer &box : part.sends) {
    BoxCopy pack = BoxCopy::plan(
        box.shape, width, {sourceShape, box.sourceCorner}, {box.shape, origin});
    int64_t bytes = elementCount(box.shape) * width;
    bool isStaged = !pack.loops.empty();
    auto [first, isNew] =
        packedAt.try_emplace({box.sourceCorner, box.shape}, stagingBytes);
    sends.push_back({box.peer, isStaged ? first->second : pack.sourceOffset,
                     bytes, isStaged});
    if (isStaged && isNew) {
      pack.targetOffset = stagingBytes;
      packs.push_back(pack);
      stagingBytes += bytes;
    }
  }
  for (const BoxTransfer &box : part.receives) {
    BoxCopy unpack = BoxCopy::plan(box.shape, width, {box.shape, origin},
                                   {targetShape, box.targetCorner});
    int64_t bytes = elementCount(box.shape) * width;
    bool isStaged = !unpack.loops.empty();
    receives.push_back({box.peer, isStaged ? stagingBytes : unpack.targetOffset,
                        bytes, isStaged});
    if (isStaged) {
      unpack.sourceOffset = stagingBytes;
      unpacks.push_back(unpack);
      stagingBytes += bytes;
    }
  }
  if (part.local)
    local = BoxCopy::plan(part.local->shape, width,
                          {sourceShape, part.local->sourceCorner},
                          {targetShape, part.local->targetCorner});
}
