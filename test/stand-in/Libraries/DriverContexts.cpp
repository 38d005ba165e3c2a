//===- DriverContexts.cpp - Devices, streams and events -------------------===//

#include "Libraries/Driver.h"
#include "Machine/Settings.h"

#include <atomic>

using namespace shardfit::standin;

namespace {

std::atomic<bool> isInitialized = false;

struct Event {
  std::shared_ptr<Context> context;
  std::optional<Mark> latestRecord;
};

void requireDevice(int device) {
  if (device < 0 || device >= settings::devices.get())
    fail(CUDA_ERROR_INVALID_DEVICE, "there is no device ", device);
}

} // namespace

CUresult
shardfit::standin::driverCall(const char *name,
                              const std::function<void(Machine &)> &body,
                              Machine::Mode mode) {
  return Machine::get().call(name, mode, [&] {
    if (!isInitialized)
      fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    body(Machine::get());
  });
}

CUresult cuInit(unsigned flags) {
  if (flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (settings::devices.get() <= 0)
    return CUDA_ERROR_NO_DEVICE;
  isInitialized = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  return Machine::get().call(__func__, Machine::WorksAfterFault, [&] {
    output(version) = static_cast<int>(settings::driverVersion.get());
  });
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  static const std::map<CUresult, const char *> texts = {
      {CUDA_SUCCESS, "no error"},
      {CUDA_ERROR_INVALID_VALUE, "invalid argument"},
      {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
      {CUDA_ERROR_NOT_INITIALIZED, "initialization error"},
      {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"},
      {CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"},
      {CUDA_ERROR_INVALID_CONTEXT, "invalid device context"},
      {CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"},
      {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "unsupported PTX version"},
      {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
      {CUDA_ERROR_NOT_FOUND, "named symbol not found"},
      {CUDA_ERROR_NOT_READY, "device not ready"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"},
      {CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out"},
      {CUDA_ERROR_ILLEGAL_INSTRUCTION,
       "an illegal instruction was encountered"},
      {CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"},
      {CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"},
      {CUDA_ERROR_NOT_SUPPORTED, "operation not supported"}};
  auto found = texts.find(error);
  if (text)
    *text = found == texts.end() ? nullptr : found->second;
  return text && *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
  return cleanupCall(__func__, [&](Machine &) {
    output(count) = static_cast<int>(settings::devices.get());
  });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return cleanupCall(__func__, [&](Machine &) {
    requireDevice(ordinal);
    output(device) = ordinal;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return driverCall(__func__, [&](Machine &machine) {
    requireDevice(device);
    CUcontext &result = output(context);
    result = machine.addHandle<CUcontext>(machine.retain(device));
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return cleanupCall(__func__,
                     [&](Machine &machine) { machine.release(device); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return cleanupCall(__func__, [&](Machine &machine) {
    Machine::setCurrent(context ? machine.find<Context>(context) : nullptr);
  });
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags,
                                    int priority) {
  return driverCall(__func__, [&](Machine &machine) {
    require(flags == CU_STREAM_NON_BLOCKING, "streams must be NON_BLOCKING");
    std::shared_ptr<Context> context = Machine::current();
    output(stream) = machine.addHandle<CUstream>(std::make_shared<StreamHandle>(
        StreamHandle{context, machine.scheduler.addStream(context->device)}));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return cleanupCall(__func__, [&](Machine &machine) {
    machine.removeHandle<StreamHandle>(stream);
  });
}

CUresult cuStreamQuery(CUstream stream) {
  bool isDone = true;
  CUresult status = driverCall(__func__, [&](Machine &machine) {
    isDone = machine.scheduler.drain(machine.stream(stream)->index);
  });
  return isDone ? status : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return driverCall(__func__, [&](Machine &machine) {
    require(flags == 0, "unsupported flags ", flags);
    size_t index = machine.stream(stream)->index;
    auto awaited = machine.find<Event>(event);
    requireAlive(*awaited->context);
    // An event that was never recorded counts as done.
    if (awaited->latestRecord)
      machine.scheduler.enqueueWait(index, *awaited->latestRecord);
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return driverCall(__func__, [&](Machine &machine) {
    require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
            "unsupported flags ", flags);
    output(event) = machine.addHandle<CUevent>(
        std::make_shared<Event>(Event{Machine::current()}));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return cleanupCall(
      __func__, [&](Machine &machine) { machine.removeHandle<Event>(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return driverCall(__func__, [&](Machine &machine) {
    auto recorded = machine.find<Event>(event);
    auto source = machine.stream(stream);
    if (recorded->context != source->context)
      fail(CUDA_ERROR_INVALID_HANDLE,
           "the event and the stream belong to different contexts");
    recorded->latestRecord = machine.scheduler.mark(source->index);
  });
}
