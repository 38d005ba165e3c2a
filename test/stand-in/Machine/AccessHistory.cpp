//===- AccessHistory.cpp - Finds unordered accesses -----------------------===//

#include "Machine/AccessHistory.h"

#include "Machine/Failure.h"

#include <algorithm>

namespace shardfit::standin {

void VectorClock::advance(Point point) {
  ticks.resize(std::max(ticks.size(), point.stream + 1));
  ticks[point.stream] = std::max(ticks[point.stream], point.tick);
}

void VectorClock::join(const VectorClock &other) {
  ticks.resize(std::max(ticks.size(), other.ticks.size()));
  for (size_t stream = 0; stream < other.ticks.size(); ++stream)
    ticks[stream] = std::max(ticks[stream], other.ticks[stream]);
}

AccessHistory::Segments::iterator AccessHistory::splitAt(uint64_t address) {
  auto next = segments.upper_bound(address);
  return segments.try_emplace(next, address, std::prev(next)->second);
}

void AccessHistory::record(const Actor &actor, Access access, uint64_t begin,
                           uint64_t end) {
  bool writes = access == Access::Write;
  auto first = splitAt(begin), last = splitAt(end);
  for (auto at = first; at != last; ++at) {
    auto requireOrderedAfter = [&](const Accessor &earlier, const char *verb) {
      if (!actor.clock.covers(earlier.point))
        fail(CUDA_ERROR_LAUNCH_FAILED, "missing event wait: it ",
             writes ? "writes " : "reads ", std::next(at)->first - at->first,
             " bytes at ", hex(at->first), " that ", earlier.name, verb,
             ", and nothing orders the two");
    };
    Segment &segment = at->second;
    if (segment.writer)
      requireOrderedAfter(*segment.writer, " writes");
    if (writes) {
      for (const auto &reader : segment.readers)
        requireOrderedAfter(*reader, " reads");
    } else {
      // Whatever follows this read also follows the reads before it.
      std::erase_if(segment.readers, [&](const auto &reader) {
        return actor.clock.covers(reader->point);
      });
      segment.readers.push_back(actor.accessor);
    }
  }
  if (writes) {
    first->second = Segment{actor.accessor, {}};
    segments.erase(std::next(first), last);
  }
}

} // namespace shardfit::standin
