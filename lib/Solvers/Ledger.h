//===- Ledger.h - Keeps a sweep within a budget -----------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_SOLVERS_LEDGER_H
#define SHARDFIT_LIB_SOLVERS_LEDGER_H

#include "RangeMax.h"

namespace shardfit {

/// Counts bytes while ops are issued out of their old order. The first op not
/// yet issued is the head. Another may pass it only if all the rest would still
/// fit in their old order, so the head can always go once the streams are idle.
class Ledger {
public:
  /// `loads` are the live bytes at each position of the old order.
  explicit Ledger(std::span<const int64_t> loads) : futureLoads(loads) {}

  int64_t getLiveBytes() const { return liveBytes; }

  /// Whether the op at `position` may allocate `bytes` now, and still leave
  /// `reserved` for the op that goes next.
  bool fits(int head, int position, int64_t bytes, int64_t reserved,
            int64_t budget) const {
    return bytes == 0 ||
           (liveBytes + bytes + reserved <= budget &&
            futureLoads.max(head, position - 1) + bytes <= budget);
  }

  /// `first` and `last` are the ends of the life in the old order.
  void allocate(int head, int first, int64_t bytes) {
    liveBytes += bytes;
    futureLoads.add(head, first - 1, bytes);
  }
  /// Every user is issued, though some may not have finished.
  void abandon(int head, int last, int64_t bytes) {
    futureLoads.add(head, last, -bytes);
  }
  void release(int64_t bytes) { liveBytes -= bytes; }

private:
  RangeMax futureLoads;
  int64_t liveBytes = 0;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_SOLVERS_LEDGER_H
