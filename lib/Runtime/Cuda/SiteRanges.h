//===- SiteRanges.h - NVTX ranges for Nsight --------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_SITERANGES_H
#define SHARDFIT_LIB_RUNTIME_CUDA_SITERANGES_H

#include "shardfit/Runtime/Artifact.h"

namespace shardfit::runtime {

/// A range on the calling thread for each site. Without a profiler a range
/// costs a load and a branch, and a build without NVTX's header makes none.
class SiteRanges {
public:
  explicit SiteRanges(const std::vector<SiteInfo> &sites);

  void enter(int64_t site) const;
  static void leave();

private:
  std::vector<std::string> labels;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_SITERANGES_H
