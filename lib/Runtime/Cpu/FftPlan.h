//===- FftPlan.h - A batch of FFTs, cut for the cores -----------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_CPU_FFTPLAN_H
#define SHARDFIT_LIB_RUNTIME_CPU_FFTPLAN_H

#include "Job.h"

#include "shardfit/Runtime/Core/Device.h"

namespace shardfit::runtime {

/// The cut depends on the shape only, so every run gets the same bits.
class FftPlan {
public:
  static std::unique_ptr<FftPlan> create(const FftInfo &info);
  virtual ~FftPlan() = default;

  virtual JobPtr makeJob(const FftCall &call) const = 0;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_CPU_FFTPLAN_H
