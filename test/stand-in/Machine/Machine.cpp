//===- Machine.cpp - The state that the libraries share -------------------===//

#include "Machine/Machine.h"

#include "Machine/Settings.h"

#include <cstdio>
#include <thread>

namespace shardfit::standin {

namespace {

thread_local std::shared_ptr<Context> currentContext;
thread_local std::string threadMessage;
thread_local bool isInHostFunction = false;

/// The codes of faults on the device, which CUDA makes sticky too.
bool isFault(CUresult code) {
  return code >= CUDA_ERROR_ILLEGAL_ADDRESS && code <= CUDA_ERROR_LAUNCH_FAILED;
}

} // namespace

Machine &Machine::get() {
  // Never destroyed, as other static destructors may still call CUDA.
  static Machine &machine = *new Machine();
  return machine;
}

CUresult Machine::call(const char *name, Mode mode,
                       const std::function<void()> &body) {
  if (isInHostFunction) {
    std::fprintf(stderr, "stand-in: %s: a host function must not call CUDA\n",
                 name);
    return CUDA_ERROR_NOT_PERMITTED;
  }
  std::scoped_lock lock(mutex);
  CUresult before = faultCode;
  Failure failure{faultCode, faultMessage};
  try {
    if (faultCode == CUDA_SUCCESS || mode == WorksAfterFault) {
      body();
      return CUDA_SUCCESS;
    }
  } catch (const Failure &thrown) {
    failure = thrown;
  } catch (const std::bad_alloc &) {
    failure = {CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  }
  for (const std::shared_ptr<Capture> &capture : openCaptures)
    if (capture->thread == std::this_thread::get_id())
      capture->isSpoiled = true;
  // Only the first fault is worth a line.
  if (faultCode == CUDA_SUCCESS ||
      (before == faultCode && !isFault(failure.code)))
    std::fprintf(stderr, "stand-in: %s: %s\n", name, failure.message.c_str());
  if (faultCode == CUDA_SUCCESS && isFault(failure.code)) {
    faultCode = failure.code;
    faultMessage = failure.message;
  }
  threadMessage = failure.message;
  return failure.code;
}

const char *Machine::lastMessage() { return threadMessage.c_str(); }

std::shared_ptr<Context> Machine::retain(int device) {
  if (contexts.empty())
    scheduler = Scheduler(settings::seed.get());
  std::shared_ptr<Context> &context = contexts[device];
  if (!context)
    context = std::make_shared<Context>(Context{device});
  ++context->retains;
  return context;
}

void Machine::release(int device) {
  auto found = contexts.find(device);
  if (found == contexts.end())
    fail(CUDA_ERROR_INVALID_CONTEXT, "device ", device, " is not retained");
  if (--found->second->retains > 0)
    return;
  contexts.erase(found);
  scheduler.dropWorkOf(device);
  memory.freeAllOf(device);
  if (contexts.empty())
    faultCode = CUDA_SUCCESS;
}

void Machine::setCurrent(std::shared_ptr<Context> context) {
  currentContext = std::move(context);
}

std::shared_ptr<Context> Machine::current() {
  if (!currentContext)
    fail(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  requireAlive(*currentContext);
  return currentContext;
}

std::shared_ptr<StreamHandle> Machine::stream(CUstream handle) const {
  if (!handle)
    fail(CUDA_ERROR_NOT_SUPPORTED,
         "the legacy default stream must not be used");
  auto found = find<StreamHandle>(handle);
  requireAlive(*found->context);
  if (found->awaitsPoll)
    fail(
        CUDA_ERROR_LAUNCH_FAILED,
        "the stream is used before ncclCommGetAsyncError has reported success");
  return found;
}

std::shared_ptr<StreamHandle> Machine::currentStream(CUstream handle) const {
  auto found = stream(handle);
  if (found->context != current())
    fail(CUDA_ERROR_INVALID_CONTEXT, "the stream belongs to device ",
         found->context->device, ", but device ", current()->device,
         " is current");
  return found;
}

void Machine::synchronize(const StreamHandle &stream) {
  while (!scheduler.drain(stream.index)) {
    mutex.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    mutex.lock();
    requireAlive(*stream.context);
    if (faultCode != CUDA_SUCCESS)
      fail(faultCode, faultMessage);
  }
}

void StreamHandle::addNode(decltype(GraphNode::enqueue) enqueue) {
  Capture &capture = *captured.capture;
  if (capture.isSpoiled)
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
         "an earlier error has spoiled the capture");
  capture.nodes.push_back({lane, captured.frontier, std::move(enqueue)});
  captured.frontier = {capture.nodes.size() - 1};
}

void Machine::submit(StreamHandle &stream, Work work) {
  if (!stream.isCapturing()) {
    if (scheduler.countQueued(stream.index) >= settings::queueLength.get())
      synchronize(stream);
    scheduler.enqueue(stream.index, std::move(work));
    return;
  }
  stream.addNode([this, work = std::move(work)](const auto &replaying) {
    scheduler.enqueue(replaying->index, work);
  });
}

void Machine::requireNoCapture() const {
  for (const std::shared_ptr<Capture> &capture : openCaptures)
    if (capture->isGlobal || (!capture->isRelaxed &&
                              capture->thread == std::this_thread::get_id())) {
      capture->isSpoiled = true;
      fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           "this call is not allowed during a capture");
    }
}

void Machine::runHostFunction(CUhostFn function, void *data) {
  isInHostFunction = true;
  function(data);
  isInHostFunction = false;
}

void requireAlive(const Context &context) {
  if (context.retains == 0)
    fail(CUDA_ERROR_INVALID_CONTEXT, "the context of device ", context.device,
         " has been released");
}

} // namespace shardfit::standin
