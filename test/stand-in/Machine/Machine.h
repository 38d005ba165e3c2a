//===- Machine.h - The state that the libraries share -----------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_MACHINE_MACHINE_H
#define SHARDFIT_STANDIN_MACHINE_MACHINE_H

#include "Machine/Capture.h"
#include "Machine/Failure.h"
#include "Machine/Memory.h"
#include "Machine/Scheduler.h"

#include <any>
#include <mutex>

namespace shardfit::standin {

/// One life of a device's primary context, from first retain to last release.
struct Context {
  int device = 0;
  int retains = 0;
  /// The device's latest NCCL launch, and its communicator's number.
  std::optional<Point> lastTransfer;
  uint64_t lastCommunicator = 0;
  int64_t transferCount = 0;
};

struct StreamHandle {
  std::shared_ptr<Context> context;
  size_t index = 0;
  /// NCCL has answered `ncclInProgress`, and has not been polled since.
  bool awaitsPoll = false;
  /// While the stream is being captured, its place and its lane there.
  CapturePoint captured;
  size_t lane = 0;

  bool isCapturing() const { return captured.capture != nullptr; }
  void addNode(decltype(GraphNode::enqueue) enqueue);
};

/// One lock guards everything, and is held while work runs.
class Machine {
public:
  static Machine &get();

  enum Mode : uint8_t { NeedsHealth, WorksAfterFault };

  /// Runs the body of an entry point, and reports its failure. A fault on any
  /// device fails all later calls, until every context has been released.
  CUresult call(const char *name, Mode mode, const std::function<void()> &body);
  CUresult fault() const { return faultCode; }
  static const char *lastMessage();

  std::shared_ptr<Context> retain(int device);
  void release(int device);
  static void setCurrent(std::shared_ptr<Context> context);
  static std::shared_ptr<Context> current();

  /// A handle is a number that is never used twice, so a stale one is caught.
  template <typename Handle, typename Object>
  Handle addHandle(std::shared_ptr<Object> object) {
    handles[++lastHandle] = std::move(object);
    return reinterpret_cast<Handle>(lastHandle);
  }

  template <typename Object>
  std::shared_ptr<Object> find(const void *handle) const {
    auto found = handles.find(reinterpret_cast<uintptr_t>(handle));
    const auto *object =
        found == handles.end()
            ? nullptr
            : std::any_cast<std::shared_ptr<Object>>(&found->second);
    if (!object)
      fail(CUDA_ERROR_INVALID_HANDLE, "invalid or destroyed handle ", handle);
    return *object;
  }

  template <typename Object>
  void removeHandle(const void *handle) {
    find<Object>(handle);
    handles.erase(reinterpret_cast<uintptr_t>(handle));
  }

  /// A stream that may be used now.
  std::shared_ptr<StreamHandle> stream(CUstream handle) const;
  /// The same, and of the current context.
  std::shared_ptr<StreamHandle> currentStream(CUstream handle) const;
  /// Blocks, giving up the lock while other ranks catch up.
  void synchronize(const StreamHandle &stream);

  /// Enqueues the work, or adds it to the stream's capture.
  void submit(StreamHandle &stream, Work work);
  /// For a call that may wait for the device, which a capture forbids.
  void requireNoCapture() const;
  /// Fails the CUDA calls that `function` makes.
  static void runHostFunction(CUhostFn function, void *data);

  std::vector<std::shared_ptr<Capture>> openCaptures;
  Memory memory;
  Scheduler scheduler;

private:
  std::mutex mutex;
  std::map<int, std::shared_ptr<Context>> contexts;
  std::map<uintptr_t, std::any> handles;
  uintptr_t lastHandle = 0x1000;
  CUresult faultCode = CUDA_SUCCESS;
  std::string faultMessage;
};

void requireAlive(const Context &context);

/// Where an entry point puts a result.
template <typename T>
T &output(T *pointer) {
  require(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

inline bool overlap(uint64_t a, uint64_t aBytes, uint64_t b, uint64_t bBytes) {
  return aBytes > 0 && bBytes > 0 && a < b + bBytes && b < a + aBytes;
}

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_MACHINE_MACHINE_H
