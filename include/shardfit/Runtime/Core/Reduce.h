//===- Reduce.h - Reductions in host memory ---------------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_REDUCE_H
#define SHARDFIT_RUNTIME_CORE_REDUCE_H

#include "shardfit/Support/ElementType.h"

#include <cstddef>
#include <span>

namespace shardfit::runtime {

/// Whether NCCL reduces the type as StableHLO would. Every back end keeps to
/// this set.
bool canReduce(ElementType type, Reduction reduction);

/// Combines elements [begin, end) of the sources, in their order, and writes
/// them from the start of `target`. That may be the same elements of a source.
/// 16-bit floats accumulate in f32.
void reduceElements(ElementType type, Reduction reduction,
                    std::span<const std::byte *const> sources, int64_t begin,
                    int64_t end, std::byte *target);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_REDUCE_H
