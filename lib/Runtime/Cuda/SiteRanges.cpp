//===- SiteRanges.cpp - NVTX ranges for Nsight ----------------------------===//

#include "SiteRanges.h"

#include <mutex>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
static void nvtxInitialize(const void *) {}
static void nvtxRangePushA(const char *) {}
static void nvtxRangePop() {}
#endif

using namespace shardfit;
using namespace shardfit::runtime;

SiteRanges::SiteRanges(const std::vector<SiteInfo> &sites) {
  // Otherwise the devices' threads race to start NVTX in their first range.
  static std::once_flag isStarted;
  std::call_once(isStarted, [] { nvtxInitialize(nullptr); });
  for (const SiteInfo &site : sites)
    labels.push_back(
        site.location.empty() ? site.name : site.name + " at " + site.location);
}

void SiteRanges::enter(int64_t site) const {
  nvtxRangePushA(labels[site].c_str());
}

void SiteRanges::leave() { nvtxRangePop(); }
