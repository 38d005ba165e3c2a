//===- BoxCopy.cpp - Copying a box between two arrays ---------------------===//

#include "shardfit/Runtime/Core/BoxCopy.h"

#include <algorithm>
#include <cstring>

using namespace shardfit;
using namespace shardfit::runtime;

static void addOuterLoop(BoxCopy &copy, BoxCopy::Loop loop) {
  if (loop.count == 1)
    return;
  if (copy.loops.empty()) {
    if (loop.sourceStride == copy.runBytes &&
        loop.targetStride == copy.runBytes) {
      copy.runBytes *= loop.count;
      return;
    }
  } else if (BoxCopy::Loop &inner = copy.loops.back();
             loop.sourceStride == inner.count * inner.sourceStride &&
             loop.targetStride == inner.count * inner.targetStride) {
    inner.count *= loop.count;
    return;
  }
  copy.loops.push_back(loop);
}

BoxCopy BoxCopy::plan(const Shape &box, int64_t elementBytes,
                      const Place &source, const Place &target) {
  BoxCopy copy{.runBytes = elementBytes};
  int64_t sourceStride = elementBytes, targetStride = elementBytes;
  for (size_t dim = box.size(); dim-- > 0;) {
    copy.sourceOffset += source.corner[dim] * sourceStride;
    copy.targetOffset += target.corner[dim] * targetStride;
    addOuterLoop(copy, {box[dim], sourceStride, targetStride});
    sourceStride *= source.array[dim];
    targetStride *= target.array[dim];
  }
  return copy;
}

int64_t BoxCopy::runCount() const {
  int64_t count = 1;
  for (const Loop &loop : loops)
    count *= loop.count;
  return count;
}

std::pair<int64_t, int64_t> BoxCopy::locate(int64_t run) const {
  int64_t source = sourceOffset, target = targetOffset;
  for (const Loop &loop : loops) {
    source += run % loop.count * loop.sourceStride;
    target += run % loop.count * loop.targetStride;
    run /= loop.count;
  }
  return {source, target};
}

void BoxCopy::apply(const std::byte *source, std::byte *target, int64_t begin,
                    int64_t end) const {
  Loop inner = loops.empty() ? Loop{1, 0, 0} : loops.front();
  while (begin < end) {
    auto [from, to] = locate(begin);
    int64_t count = std::min(end - begin, inner.count - begin % inner.count);
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(target + to + i * inner.targetStride,
                  source + from + i * inner.sourceStride, runBytes);
    begin += count;
  }
}
