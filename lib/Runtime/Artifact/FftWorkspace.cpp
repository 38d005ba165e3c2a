//===- FftWorkspace.cpp - What to reserve for an FFT ----------------------===//
//
// Planning has no GPU to ask. cuFFT's work area is as large as the data in the
// best case, and eight times as large in the worst, which comes from padding
// for Bluestein's algorithm. Lengths with small factors need no such padding.
//
//===----------------------------------------------------------------------===//

#include "shardfit/Runtime/Artifact.h"

using namespace shardfit;

/// Room for cuFFT to round its request up, and for us to align the start.
static constexpr int64_t slackBytes = 1024;

static bool hasOnlySmallFactors(int64_t length) {
  for (int64_t factor : {2, 3, 5, 7})
    while (length % factor == 0)
      length /= factor;
  return length == 1;
}

int64_t shardfit::fftWorkspaceBytes(const FftInfo &info, Target target) {
  if (target == Target::Cpu || info.onHost || info.length <= 1)
    return 0;
  int64_t copies = hasOnlySmallFactors(info.length) ? 1 : 8;
  return copies * info.batch * info.length * byteWidth(info.type) + slackBytes;
}
