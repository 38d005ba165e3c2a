//===- Communicators.cpp - The NCCL calls of one device -------------------===//

#include "Communicators.h"

using namespace shardfit;
using namespace shardfit::runtime;

static ncclConfig_t nonBlocking() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return config;
}

static bool isMeshInOrder(const AxisList &axes, int64_t deviceCount) {
  int64_t stride = deviceCount;
  for (Axis axis : axes) {
    stride /= axis.size;
    if (axis.size != 1 && axis.stride != stride)
      return false;
  }
  return stride == 1;
}

// Delegating makes the destructor run if this constructor throws.
Communicators::Communicators(const Manifest &manifest, int64_t position,
                             const ncclUniqueId &id, const Watchdog &watchdog)
    : Communicators(watchdog) {
  ncclComm_t &mesh = owned.emplace_back();
  ncclConfig_t config = nonBlocking();
  ncclResult_t status =
      nccl.ncclCommInitRankConfig(&mesh, static_cast<int>(manifest.deviceCount),
                                  id, static_cast<int>(position), &config);
  complete(status, mesh, "join the other devices");
  for (const AxisList &axes : manifest.groups)
    groups.push_back({isMeshInOrder(axes, manifest.deviceCount)
                          ? mesh
                          : split(axes, position),
                      sizeOf(axes)});
}

Communicators::~Communicators() {
  // Destroying waits for work and for peers, which may never come.
  if (!watchdog.isAborted() && std::uncaught_exceptions() == 0) {
    for (auto last = owned.rbegin(); last != owned.rend(); ++last)
      nccl.ncclCommDestroy(*last);
    return;
  }
  // As a group, or one could wait in freeing memory for another's stuck kernel.
  nccl.ncclGroupStart();
  for (ncclComm_t communicator : owned)
    if (communicator)
      nccl.ncclCommAbort(communicator);
  nccl.ncclGroupEnd();
}

ncclComm_t Communicators::split(const AxisList &axes, int64_t position) {
  constexpr std::string_view action = "form a group of devices";
  ncclComm_t mesh = owned.front();
  ncclComm_t &group = owned.emplace_back();
  ncclConfig_t config = nonBlocking();
  auto color = static_cast<int>(peerIn(axes, position, 0));
  auto key = static_cast<int>(indexIn(axes, position));
  nccl.check(nccl.ncclCommSplit(mesh, color, key, &group, &config), action);
  complete(ncclInProgress, mesh, action);
  watchdog.waitUntil([&] { return std::atomic_ref(group).load() != nullptr; },
                     "a group of devices to form");
  complete(ncclInProgress, group, action);
  return group;
}

/// Nothing may touch the stream or the communicator while a call is in
/// progress.
void Communicators::complete(ncclResult_t status, ncclComm_t communicator,
                             std::string_view action) const {
  watchdog.waitUntil(
      [&] {
        if (status == ncclInProgress)
          nccl.check(nccl.ncclCommGetAsyncError(communicator, &status), action);
        nccl.check(status, action);
        return status == ncclSuccess;
      },
      "NCCL");
}

void Communicators::checkHealth() const {
  for (ncclComm_t communicator : owned) {
    ncclResult_t status = ncclSuccess;
    nccl.check(nccl.ncclCommGetAsyncError(communicator, &status),
               "query a communicator");
    nccl.check(status, "finish a collective");
  }
}

static ncclDataType_t toNccl(ElementType type) {
  switch (type) {
  case ElementType::I8:
    return ncclInt8;
  case ElementType::I32:
    return ncclInt32;
  case ElementType::I64:
    return ncclInt64;
  case ElementType::U8:
    return ncclUint8;
  case ElementType::U32:
    return ncclUint32;
  case ElementType::U64:
    return ncclUint64;
  case ElementType::F16:
    return ncclFloat16;
  case ElementType::BF16:
    return ncclBfloat16;
  case ElementType::F32:
    return ncclFloat32;
  case ElementType::F64:
    return ncclFloat64;
  default:
    fail("NCCL cannot reduce ", toString(type));
  }
}

static ncclRedOp_t toNccl(Reduction reduction) {
  switch (reduction) {
  case Reduction::Sum:
    return ncclSum;
  case Reduction::Product:
    return ncclProd;
  case Reduction::Min:
    return ncclMin;
  case Reduction::Max:
    return ncclMax;
  default:
    fail("NCCL cannot reduce by ", toString(reduction));
  }
}

void Communicators::collective(CUstream stream, const CollectiveCall &call) {
  const Group &group = groups[call.group];
  const CollectiveShape &shape = call.shape;
  auto reduce = [&](auto *function, std::string_view action) {
    complete(function(call.source, call.target, shape.count,
                      toNccl(shape.elementType), toNccl(shape.reduction),
                      group.communicator, stream),
             group.communicator, action);
  };
  switch (shape.kind) {
  case CollectiveKind::AllGather:
    return complete(
        nccl.ncclAllGather(call.source, call.target,
                           shape.count * byteWidth(shape.elementType),
                           ncclUint8, group.communicator, stream),
        group.communicator, "start an all-gather");
  case CollectiveKind::ReduceScatter:
    return reduce(nccl.ncclReduceScatter, "start a reduce-scatter");
  case CollectiveKind::AllReduce:
    return reduce(nccl.ncclAllReduce, "start an all-reduce");
  case CollectiveKind::AllToAll:
    return allToAll(group, stream, call);
  }
}

/// This is what ncclAlltoAll expands to, and it needs no NCCL 2.28.
void Communicators::allToAll(const Group &group, CUstream stream,
                             const CollectiveCall &call) {
  int64_t bytes = call.shape.count * byteWidth(call.shape.elementType);
  std::vector<Message> sends, receives;
  for (int64_t rank = 0; rank < group.size; ++rank) {
    sends.push_back(
        {rank, const_cast<std::byte *>(call.source) + rank * bytes, bytes});
    receives.push_back({rank, call.target + rank * bytes, bytes});
  }
  transfer(group.communicator, stream, sends, receives);
}

void Communicators::sendAndReceive(CUstream stream,
                                   std::span<const Message> sends,
                                   std::span<const Message> receives) {
  transfer(owned.front(), stream, sends, receives);
}

void Communicators::transfer(ncclComm_t communicator, CUstream stream,
                             std::span<const Message> sends,
                             std::span<const Message> receives) {
  constexpr std::string_view action = "send and receive";
  nccl.check(nccl.ncclGroupStart(), action);
  // The group must end even if a call in it fails.
  Status posted = catchFailure([&] {
    for (const Message &send : sends)
      nccl.check(nccl.ncclSend(send.data, send.bytes, ncclUint8,
                               static_cast<int>(send.peer), communicator,
                               stream),
                 action);
    for (const Message &receive : receives)
      nccl.check(nccl.ncclRecv(receive.data, receive.bytes, ncclUint8,
                               static_cast<int>(receive.peer), communicator,
                               stream),
                 action);
  });
  ncclResult_t status = nccl.ncclGroupEnd();
  unwrap(posted);
  complete(status, communicator, action);
}
