//===- CudaGraph.cpp - A device's step as a CUDA graph --------------------===//

#include "CudaDevice.h"

using namespace shardfit;
using namespace shardfit::runtime;

void CudaDevice::order(Stream earlier, Stream later) {
  constexpr std::string_view action = "capture a stream";
  driver.check(driver.cuEventRecord(forkEvent.get(), handleOf(earlier)),
               action);
  driver.check(driver.cuStreamWaitEvent(handleOf(later), forkEvent.get(),
                                        CU_EVENT_WAIT_DEFAULT),
               action);
}

bool CudaDevice::capture(const std::function<void()> &enqueueStep) {
  forkEvent = createEvent(CU_EVENT_DISABLE_TIMING);
  CUstream origin = handleOf(Stream::Compute);
  // The global mode would restrict the threads of the other devices too. The
  // peers are about to make their NCCL calls, so there is no fallback from
  // here.
  driver.check(
      driver.cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
      "capture the step (try --graphs off)");
  isCapturing = true;
  Status enqueued = catchFailure([&] {
    for (int stream = 1; stream < streamCount; ++stream)
      order(Stream::Compute, static_cast<Stream>(stream));
    enqueueStep();
    for (int stream = 1; stream < streamCount; ++stream)
      order(static_cast<Stream>(stream), Stream::Compute);
  });
  CUgraph captured = nullptr;
  CUresult ended = driver.cuStreamEndCapture(origin, &captured);
  Owned<CUgraph> owner(captured, driver.cuGraphDestroy);
  isCapturing = false;
  isRecorded.assign(isRecorded.size(), false);

  // A device that stopped half way has made fewer NCCL calls than its peers.
  if (!enqueued && communicators)
    fail(enqueued.error().message, " (in capturing a graph; see --graphs)");
  CUgraphExec executable = nullptr;
  if (!enqueued || ended != CUDA_SUCCESS ||
      driver.cuGraphInstantiate(&executable, captured, 0) != CUDA_SUCCESS)
    return false;
  graph = {executable, driver.cuGraphExecDestroy};
  driver.check(driver.cuGraphUpload(executable, origin), "upload the graph");
  synchronize(Stream::Compute);
  return true;
}

void CudaDevice::replay() {
  driver.check(driver.cuGraphLaunch(graph.get(), handleOf(Stream::Compute)),
               "launch the step's graph");
}
