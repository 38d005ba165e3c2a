//===- Ffts.h - The cuFFT calls of one device -------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CUDA_FFTS_H
#define SHARDFIT_LIB_RUNTIME_CUDA_FFTS_H

#include "Libraries.h"
#include "Owned.h"

#include "shardfit/Runtime/Core/Device.h"

namespace shardfit::runtime {

class Ffts {
public:
  /// With the device's context current.
  explicit Ffts(const std::vector<FftInfo> &infos);

  void run(CUstream stream, const FftCall &call) const;

private:
  struct Plan {
    FftInfo info;
    /// Null for a length of 1, and on the host.
    Owned<cufftHandle *> handle;
    size_t workBytes = 0;
  };

  Plan makePlan(const FftInfo &info) const;

  const Cufft &cufft = Cufft::get();
  std::vector<Plan> plans;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CUDA_FFTS_H
