//===- Ffts.cpp - The cuFFT calls of one device ---------------------------===//

#include "Ffts.h"

#include "shardfit/Runtime/Failure.h"

#include <utility>

using namespace shardfit;
using namespace shardfit::runtime;

Ffts::Ffts(const std::vector<FftInfo> &infos) {
  plans.reserve(infos.size());
  for (const FftInfo &info : infos)
    plans.push_back(makePlan(info));
}

Ffts::Plan Ffts::makePlan(const FftInfo &info) const {
  Plan plan{info};
  if (info.length == 1 || info.onHost)
    return plan;
  std::string subject = concat(counted(info.batch, "FFT"), " of ", info.length,
                               " points of ", toString(info.type));
  std::string action = "plan " + subject;
  cufftHandle created = 0;
  cufft.check(cufft.cufftCreate(&created), action);
  plan.handle = {new cufftHandle(created), [](const cufftHandle *handle) {
                   Cufft::get().cufftDestroy(*handle);
                   delete handle;
                 }};
  cufft.check(cufft.cufftSetAutoAllocation(created, 0), action);
  long long length = info.length;
  cufftType type = info.type == ElementType::C128 ? CUFFT_Z2Z : CUFFT_C2C;
  cufft.check(cufft.cufftMakePlanMany64(created, 1, &length, nullptr, 1, length,
                                        nullptr, 1, length, type, info.batch,
                                        &plan.workBytes),
              action);
  int64_t reserved = fftWorkspaceBytes(info, Target::Cuda);
  require(std::cmp_less_equal(plan.workBytes, reserved), "cuFFT asks for ",
          plan.workBytes, " bytes of work area for ", subject, ", but only ",
          reserved, " are reserved; try another length, or --target cpu");
  return plan;
}

void Ffts::run(CUstream stream, const FftCall &call) const {
  constexpr std::string_view action = "start an FFT";
  const Plan &plan = plans[call.fft];
  cufftHandle handle = *plan.handle;
  if (plan.workBytes > 0) {
    void *workspace = call.workspace;
    size_t room = call.workspaceBytes;
    require(std::align(allocationAlignment, plan.workBytes, workspace, room),
            "cuFFT asks for ", plan.workBytes,
            " aligned bytes of work area, but the workspace has ",
            call.workspaceBytes);
    cufft.check(cufft.cufftSetWorkArea(handle, workspace), action);
  }
  cufft.check(cufft.cufftSetStream(handle, stream), action);

  // Complex-to-complex transforms only read their source.
  auto execute = [&]<typename Point>(cufftResult (*function)(
                     cufftHandle, Point *, Point *, int)) {
    return function(
        handle, reinterpret_cast<Point *>(const_cast<std::byte *>(call.source)),
        reinterpret_cast<Point *>(call.target),
        plan.info.isInverse ? CUFFT_INVERSE : CUFFT_FORWARD);
  };
  cufft.check(plan.info.type == ElementType::C128 ? execute(cufft.cufftExecZ2Z)
                                                  : execute(cufft.cufftExecC2C),
              action);
}
