//===- NcclCommunicators.cpp - Creation, polling and teardown -------------===//
//
// Only non-blocking communicators exist here, as only they abort safely. Every
// call that may answer `ncclInProgress` does.
//
//===----------------------------------------------------------------------===//

#include "Libraries/Nccl.h"
#include "Machine/Settings.h"

#include <algorithm>
#include <cstring>

using namespace shardfit::standin;

namespace {

uint64_t lastCliqueNumber = 0;

std::shared_ptr<Clique> makeClique() {
  return std::make_shared<Clique>(Clique{++lastCliqueNumber});
}

ncclResult_t translate(CUresult status) {
  switch (status) {
  case CUDA_SUCCESS:
    return ncclSuccess;
  case CUDA_ERROR_INVALID_VALUE:
  case CUDA_ERROR_INVALID_HANDLE:
    return ncclInvalidArgument;
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_NOT_SUPPORTED:
    return ncclInvalidUsage;
  default:
    return ncclUnhandledCudaError;
  }
}

void checkConfig(const ncclConfig_t *config, bool inherits) {
  require(!config ||
              (config->magic == 0xcafebeef && config->size == sizeof *config),
          "the configuration was not made by NCCL_CONFIG_INITIALIZER");
  int blocking = config ? config->blocking : NCCL_CONFIG_UNDEF_INT;
  if (blocking != 0 && !(inherits && blocking == NCCL_CONFIG_UNDEF_INT))
    fail(CUDA_ERROR_NOT_SUPPORTED,
         "a blocking communicator cannot be aborted safely");
}

/// The child of the parent's rank, once all ranks have asked for the split.
ncclComm_t makeChild(Machine &machine, const Communicator &parent,
                     size_t split) {
  const auto &requests = parent.clique->splits[split];
  int color = requests.at(parent.rank).first;
  if (color == NCCL_SPLIT_NOCOLOR)
    return nullptr;
  std::vector<std::pair<int, int>> keysAndRanks;
  for (const auto &[rank, request] : requests)
    if (request.first == color)
      keysAndRanks.emplace_back(request.second, rank);
  std::ranges::sort(keysAndRanks);

  std::shared_ptr<Clique> &clique = parent.clique->children[{split, color}];
  if (!clique) {
    clique = makeClique();
    for (auto [key, rank] : keysAndRanks)
      clique->devices.push_back(parent.clique->devices[rank]);
  }
  auto own = std::ranges::find(clique->devices, parent.context->device);
  return machine.addHandle<ncclComm_t>(std::make_shared<Communicator>(
      Communicator{parent.context, clique,
                   static_cast<int>(own - clique->devices.begin())}));
}

} // namespace

ncclResult_t
shardfit::standin::ncclCall(const char *name,
                            const std::function<ncclResult_t(Machine &)> &body,
                            Machine::Mode mode) {
  ncclResult_t result = ncclSuccess;
  CUresult status =
      Machine::get().call(name, mode, [&] { result = body(Machine::get()); });
  return status == CUDA_SUCCESS ? result : translate(status);
}

std::shared_ptr<Communicator> shardfit::standin::findIdle(Machine &machine,
                                                          ncclComm_t handle) {
  auto communicator = machine.find<Communicator>(handle);
  requireAlive(*communicator->context);
  if (communicator->finishCall)
    failUsage("the communicator is used before ncclCommGetAsyncError has "
              "reported success");
  return communicator;
}

ncclResult_t ncclGetVersion(int *version) {
  return ncclCall(
      __func__,
      [&](Machine &) {
        output(version) = static_cast<int>(settings::ncclVersion.get());
        return ncclSuccess;
      },
      Machine::WorksAfterFault);
}

const char *ncclGetErrorString(ncclResult_t result) {
  static const std::map<ncclResult_t, const char *> texts = {
      {ncclSuccess, "no error"},
      {ncclUnhandledCudaError, "unhandled cuda error"},
      {ncclInvalidArgument, "invalid argument"},
      {ncclInvalidUsage, "invalid usage"},
      {ncclRemoteError, "remote process exited or there was a network error"},
      {ncclInProgress, "NCCL operation in progress"}};
  auto found = texts.find(result);
  return found == texts.end() ? "unknown result code" : found->second;
}

const char *ncclGetLastError(ncclComm_t) { return Machine::lastMessage(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  return ncclCall(__func__, [&](Machine &machine) {
    void *handle = machine.addHandle<void *>(makeClique());
    output(id) = {};
    std::memcpy(id->internal, static_cast<const void *>(&handle),
                sizeof handle);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *handle, int size,
                                    ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  return ncclCall(__func__, [&](Machine &machine) {
    require(rank >= 0 && rank < size, "there is no rank ", rank, " among ",
            size);
    checkConfig(config, /*inherits=*/false);
    requireNoGroupedTransfers();
    void *cliqueHandle = nullptr;
    std::memcpy(static_cast<void *>(&cliqueHandle), id.internal,
                sizeof cliqueHandle);
    auto clique = machine.find<Clique>(cliqueHandle);
    std::shared_ptr<Context> context = Machine::current();

    std::vector<int> &devices = clique->devices;
    if (devices.empty())
      devices.assign(size, -1);
    if (std::ssize(devices) != size)
      failUsage("ranks disagree on their number: ", devices.size(), " and ",
                size);
    if (devices[rank] != -1)
      failUsage("rank ", rank, " joins twice");
    if (std::ranges::count(devices, context->device))
      failUsage("two ranks share device ", context->device);
    devices[rank] = context->device;

    auto communicator =
        std::make_shared<Communicator>(Communicator{context, clique, rank});
    communicator->finishCall = [clique] {
      return std::ranges::count(clique->devices, -1) == 0;
    };
    output(handle) = machine.addHandle<ncclComm_t>(communicator);
    machine.scheduler.noteActivity();
    return ncclInProgress;
  });
}

ncclResult_t ncclCommSplit(ncclComm_t handle, int color, int key,
                           ncclComm_t *child, ncclConfig_t *config) {
  return ncclCall(__func__, [&](Machine &machine) {
    Communicator *parent = findIdle(machine, handle).get();
    require(color >= 0 || color == NCCL_SPLIT_NOCOLOR, "illegal color ", color);
    checkConfig(config, /*inherits=*/true);
    requireNoGroupedTransfers();
    output(child) = nullptr;

    auto &splits = parent->clique->splits;
    size_t split = parent->splitCount++;
    splits.resize(std::max(splits.size(), split + 1));
    splits[split][parent->rank] = {color, key};
    parent->finishCall = [=, &splits, &machine] {
      if (std::ssize(splits[split]) < parent->size())
        return false;
      *child = makeChild(machine, *parent, split);
      return true;
    };
    machine.scheduler.noteActivity();
    return ncclInProgress;
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t *state) {
  ncclResult_t status = ncclCall(
      __func__,
      [&](Machine &machine) {
        output(state) = ncclSuccess;
        machine.find<Communicator>(handle);
        return ncclSuccess;
      },
      Machine::WorksAfterFault);
  if (status != ncclSuccess)
    return status;
  *state = ncclCall(__func__, [&](Machine &machine) {
    auto communicator = machine.find<Communicator>(handle);
    bool wasInCall = communicator->finishCall != nullptr;
    if (wasInCall && !communicator->finishCall()) {
      machine.scheduler.checkPatience("a new communicator waits for a rank");
      return ncclInProgress;
    }
    communicator->finishCall = nullptr;
    return communicator->hasLostPeer && !wasInCall ? ncclRemoteError
                                                   : ncclSuccess;
  });
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  return ncclCall(
      __func__,
      [&](Machine &machine) {
        if (handle) {
          if (machine.fault() == CUDA_SUCCESS)
            findIdle(machine, handle);
          machine.removeHandle<Communicator>(handle);
        }
        return ncclSuccess;
      },
      Machine::WorksAfterFault);
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return ncclCall(
      __func__,
      [&](Machine &machine) {
        if (handle) {
          auto communicator = machine.find<Communicator>(handle);
          *communicator->aborted = true;
          communicator->releaseStreams();
          machine.removeHandle<Communicator>(handle);
        }
        return ncclSuccess;
      },
      Machine::WorksAfterFault);
}
