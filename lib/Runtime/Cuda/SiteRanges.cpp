//===- SiteRanges.cpp - NVTX ranges for Nsight ----------------------------===//

#include "SiteRanges.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
static void nvtxRangePushA(const char *) {}
static void nvtxRangePop() {}
#endif

using namespace shardfit;
using namespace shardfit::runtime;

SiteRanges::SiteRanges(const std::vector<SiteInfo> &sites) {
  for (const SiteInfo &site : sites)
    labels.push_back(
        site.location.empty() ? site.name : site.name + " at " + site.location);
}

void SiteRanges::enter(int64_t site) const {
  nvtxRangePushA(labels[site].c_str());
}

void SiteRanges::leave() { nvtxRangePop(); }
