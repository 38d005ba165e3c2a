//===- NcclTransfers.cpp - What transfers do to their buffers -------------===//

#include "Libraries/Nccl.h"
#include "Machine/Floats.h"

#include <cstring>

namespace shardfit::standin {

namespace {

using Combiner = void (*)(ncclRedOp_t, std::byte *total, const std::byte *part,
                          uint64_t count);

/// Like NCCL, the minimum and the maximum of floats drop NaN.
template <typename T>
T combine(ncclRedOp_t reduction, T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if (reduction == ncclSum)
    return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
  if (reduction == ncclProd)
    return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
  if constexpr (std::is_integral_v<T>)
    return reduction == ncclMin ? std::min(a, b) : std::max(a, b);
  else
    return reduction == ncclMin ? std::fmin(a, b) : std::fmax(a, b);
}

template <typename T>
void combineAll(ncclRedOp_t reduction, std::byte *total, const std::byte *part,
                uint64_t count) {
  auto *totals = reinterpret_cast<T *>(total);
  const auto *parts = reinterpret_cast<const T *>(part);
  for (uint64_t index = 0; index < count; ++index)
    totals[index] = combine(reduction, totals[index], parts[index]);
}

/// Rounds at each hop, as a ring does.
template <FloatFormat Format>
void combineNarrow(ncclRedOp_t reduction, std::byte *total,
                   const std::byte *part, uint64_t count) {
  auto *totals = reinterpret_cast<uint16_t *>(total);
  const auto *parts = reinterpret_cast<const uint16_t *>(part);
  for (uint64_t index = 0; index < count; ++index)
    totals[index] = narrow(combine(reduction, widen(totals[index], Format),
                                   widen(parts[index], Format)),
                           Format);
}

struct DataType {
  ncclDataType_t code;
  const char *name;
  uint64_t bytes;
  Combiner combiner;
};

const DataType &findType(ncclDataType_t code) {
  static const DataType types[] = {
      {ncclInt8, "i8", 1, combineAll<int8_t>},
      {ncclUint8, "u8", 1, combineAll<uint8_t>},
      {ncclInt32, "i32", 4, combineAll<int32_t>},
      {ncclUint32, "u32", 4, combineAll<uint32_t>},
      {ncclInt64, "i64", 8, combineAll<int64_t>},
      {ncclUint64, "u64", 8, combineAll<uint64_t>},
      {ncclFloat16, "f16", 2, combineNarrow<halfFormat>},
      {ncclBfloat16, "bf16", 2, combineNarrow<bfloatFormat>},
      {ncclFloat32, "f32", 4, combineAll<float>},
      {ncclFloat64, "f64", 8, combineAll<double>}};
  const DataType *found = std::ranges::find(types, code, &DataType::code);
  require(found != std::end(types), "unsupported data type ", code);
  return *found;
}

bool reduces(TransferKind kind) {
  return kind == TransferKind::AllReduce || kind == TransferKind::ReduceScatter;
}

std::byte *touch(Memory &memory, const Actor &actor, Access access,
                 uint64_t address, uint64_t bytes) {
  try {
    return memory.touch(actor, access, address, bytes);
  } catch (const Failure &failure) {
    fail(failure.code, actor.accessor->name, ": ", failure.message);
  }
}

} // namespace

const char *nameOf(TransferKind kind) {
  constexpr const char *names[] = {"ncclAllGather", "ncclReduceScatter",
                                   "ncclAllReduce", "ncclSend", "ncclRecv"};
  return names[static_cast<int>(kind)];
}

std::string describe(const Transfer &transfer) {
  constexpr const char *reductions[] = {", sum", ", prod", ", max", ", min"};
  return concat(nameOf(transfer.kind), "(", transfer.count, " x ",
                findType(transfer.type).name,
                reduces(transfer.kind) ? reductions[transfer.reduction] : "",
                ")");
}

void checkTransfer(Memory &memory, const Communicator &communicator,
                   Transfer &transfer) {
  TransferKind kind = transfer.kind;
  uint64_t elementBytes = findType(transfer.type).bytes;
  require(static_cast<unsigned>(transfer.reduction) < ncclAvg,
          "unsupported reduction ", transfer.reduction);
  require(transfer.peer >= 0 && transfer.peer < communicator.size(),
          "there is no rank ", transfer.peer);
  require(transfer.count < uint64_t{1} << 48, "illegal count ", transfer.count);

  uint64_t piece = transfer.count * elementBytes,
           whole = piece * communicator.size();
  if (kind != TransferKind::Receive)
    transfer.sourceBytes = kind == TransferKind::ReduceScatter ? whole : piece;
  if (kind != TransferKind::Send)
    transfer.targetBytes = kind == TransferKind::AllGather ? whole : piece;
  for (auto [address, bytes] :
       {std::pair(transfer.source, transfer.sourceBytes),
        std::pair(transfer.target, transfer.targetBytes)}) {
    if (bytes == 0)
      continue;
    memory.resolveMapped(communicator.context->device, address, bytes);
    require(address % elementBytes == 0, "misaligned buffer at ", hex(address));
  }

  uint64_t own = piece * communicator.rank;
  bool isInPlace =
      transfer.source + (kind == TransferKind::ReduceScatter ? own : 0) ==
      transfer.target + (kind == TransferKind::AllGather ? own : 0);
  if (!isInPlace && overlap(transfer.source, transfer.sourceBytes,
                            transfer.target, transfer.targetBytes))
    failUsage("the buffers overlap, but are not in place");
}

void runTransfers(Memory &memory, const std::vector<Transfer> &transfers,
                  const std::vector<Actor> &actors) {
  const Transfer &first = transfers[0];
  const DataType &type = findType(first.type);
  // All sources are read before any target is written, for calls in place.
  std::vector<std::byte> result;
  for (size_t seat = 0; seat < transfers.size(); ++seat) {
    uint64_t bytes = transfers[seat].sourceBytes;
    if (bytes == 0)
      continue;
    const std::byte *source = touch(memory, actors[seat], Access::Read,
                                    transfers[seat].source, bytes);
    if (reduces(first.kind) && seat > 0)
      type.combiner(first.reduction, result.data(), source, bytes / type.bytes);
    else
      result.insert(result.end(), source, source + bytes);
  }
  for (size_t seat = 0; seat < transfers.size(); ++seat) {
    uint64_t bytes = transfers[seat].targetBytes;
    uint64_t offset =
        first.kind == TransferKind::ReduceScatter ? seat * bytes : 0;
    if (bytes > 0)
      std::memcpy(touch(memory, actors[seat], Access::Write,
                        transfers[seat].target, bytes),
                  result.data() + offset, bytes);
  }
}

} // namespace shardfit::standin
