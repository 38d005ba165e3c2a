//===- DriverContexts.cpp - Devices, streams and events -------------------===//

#include "Libraries/Driver.h"
#include "Machine/Settings.h"

#include <atomic>

using namespace shardfit::standin;

namespace {

std::atomic<bool> isInitialized = false;

struct Event {
  std::shared_ptr<Context> context;
  bool isTimed = false;
  std::optional<Mark> latestRecord;
  /// Set instead, if the latest record was captured.
  CapturePoint captured;
  /// Of the latest record, once its stream has reached it.
  std::shared_ptr<std::optional<std::chrono::steady_clock::time_point>> time;
};

/// A stream that waits for a captured event joins its capture.
void waitInCapture(const std::shared_ptr<StreamHandle> &stream,
                   const Event &event) {
  const std::shared_ptr<Capture> &capture = event.captured.capture;
  if (!capture)
    fail(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
         "a captured stream waits for work outside its capture");
  if (!capture->isOpen)
    fail(CUDA_ERROR_CAPTURED_EVENT,
         "the event was last recorded in a capture that has ended");
  if (!stream->isCapturing()) {
    stream->captured = {capture};
    stream->lane = capture->lanes.size();
    capture->lanes.push_back(stream);
  }
  if (stream->captured.capture != capture)
    fail(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the wait would merge two captures");
  stream->captured.frontier.insert(event.captured.frontier.begin(),
                                   event.captured.frontier.end());
}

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
      {CUDA_ERROR_NOT_PERMITTED, "operation not permitted"},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       "operation not permitted when stream is capturing"},
      {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
       "operation failed due to a previous error during capture"},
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
    auto queried = machine.stream(stream);
    if (queried->isCapturing())
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "a stream cannot be queried while it is captured");
    isDone = machine.scheduler.drain(queried->index);
  });
  return isDone ? status : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return driverCall(__func__, [&](Machine &machine) {
    require(flags == 0, "unsupported flags ", flags);
    auto waiting = machine.stream(stream);
    auto awaited = machine.find<Event>(event);
    requireAlive(*awaited->context);
    // An event that was never recorded counts as done.
    if (!awaited->latestRecord && !awaited->captured.capture)
      return;
    if (waiting->isCapturing() || awaited->captured.capture)
      waitInCapture(waiting, *awaited);
    else
      machine.scheduler.enqueueWait(waiting->index, *awaited->latestRecord);
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return driverCall(__func__, [&](Machine &machine) {
    require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
            "unsupported flags ", flags);
    output(event) = machine.addHandle<CUevent>(std::make_shared<Event>(
        Event{Machine::current(), (flags & CU_EVENT_DISABLE_TIMING) == 0}));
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
    *recorded = {recorded->context, recorded->isTimed, {}, source->captured};
    if (source->isCapturing())
      return;
    if (recorded->isTimed) {
      recorded->time = std::make_shared<decltype(Event::time)::element_type>();
      machine.submit(*source,
                     {"a time stamp", [time = recorded->time](const Actor &) {
                        *time = std::chrono::steady_clock::now();
                      }});
    }
    recorded->latestRecord = machine.scheduler.mark(source->index);
  });
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return driverCall(__func__, [&](Machine &machine) {
    auto timeOf = [&](CUevent handle) {
      auto event = machine.find<Event>(handle);
      if (!event->time)
        fail(CUDA_ERROR_INVALID_HANDLE,
             "the event has no timing, is captured, or was never recorded");
      if (!*event->time)
        fail(CUDA_ERROR_NOT_READY, "the event has not completed");
      return **event->time;
    };
    auto first = timeOf(start);
    output(milliseconds) =
        std::chrono::duration<float, std::milli>(timeOf(end) - first).count();
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return driverCall(__func__, [&](Machine &machine) {
    require(function != nullptr, "the function is null");
    machine.submit(*machine.currentStream(stream),
                   {"a host function", [=](const Actor &) {
                      Machine::runHostFunction(function, data);
                    }});
  });
}
