//===- StepRunner.cpp - The calls of the host program ---------------------===//

#include "StepRunner.h"

#include "shardfit/Runtime/Core/Reduce.h"
#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Scalars.h"

using namespace shardfit;
using namespace shardfit::runtime;

template <typename Enum>
static Enum decode(int64_t value, Enum last, std::string_view noun) {
  require(0 <= value && value <= static_cast<int64_t>(last), "there is no ",
          noun, " ", value);
  return static_cast<Enum>(value);
}

static Stream decodeStream(int64_t value) {
  return decode(value % (1 << ShardfitStreamBits),
                static_cast<Stream>(streamCount - 1), "stream");
}

static ElementType decodeType(int64_t value) {
  return decode(value, ElementType::C128, "element type");
}

template <typename Entry>
static const Entry &lookUp(const std::vector<Entry> &table, int64_t index,
                           std::string_view noun) {
  require(0 <= index && index < std::ssize(table), "there is no ", noun, " ",
          index);
  return table[index];
}

static int64_t checkedProduct(int64_t count, int64_t factor) {
  require(0 <= count && count <= INT64_MAX / factor, "a count of ", count,
          " is impossible");
  return count * factor;
}

static void requireApart(const std::byte *source, int64_t sourceBytes,
                         const std::byte *target, int64_t targetBytes,
                         std::string_view operation) {
  std::less_equal<> notAfter;
  require(sourceBytes == 0 || targetBytes == 0 ||
              notAfter(source + sourceBytes, target) ||
              notAfter(target + targetBytes, source),
          "the buffers of ", operation, " overlap");
}

StepRunner::StepRunner(const Program &program, Device &device,
                       const Slots &slots, int64_t position)
    : ShardfitContext{}, program(program), device(device), slots(slots),
      position(position),
      readBackCell(device.allocate(Memory::Host, sizeof(int64_t))) {
  for (const PermutationInfo &permutation : program.manifest.permutations)
    permutations.emplace_back(permutation, position);
  for (const ExchangeInfo &exchange : program.manifest.exchanges)
    exchanges.emplace_back(exchange, position);
}

/// No exception may unwind through the artifact's code.
template <auto Method, typename... Arguments>
void StepRunner::forward(ShardfitContext *context, Arguments... arguments) {
  auto *runner = static_cast<StepRunner *>(context);
  if (runner->outcome)
    runner->outcome = catchFailure([&] { (runner->*Method)(arguments...); });
}

ShardfitCalls StepRunner::stepCalls() {
  using enum CollectiveKind;
  return {
      .launch = forward<&StepRunner::launch>,
      .matmul = forward<&StepRunner::matmul>,
      .allGather = forward<&StepRunner::collective<AllGather>>,
      .reduceScatter = forward<&StepRunner::collective<ReduceScatter>>,
      .allReduce = forward<&StepRunner::collective<AllReduce>>,
      .allToAll = forward<&StepRunner::collective<AllToAll>>,
      .permute = forward<&StepRunner::permute>,
      .exchange = forward<&StepRunner::exchange>,
      .upload = forward<&StepRunner::transfer<Memory::Host, Memory::Device>>,
      .download = forward<&StepRunner::transfer<Memory::Device, Memory::Host>>,
      .copy = forward<&StepRunner::copy>,
      .record = forward<&StepRunner::record>,
      .wait = forward<&StepRunner::wait>,
      .readBack =
          [](ShardfitContext *context, const ShardfitReadBack *call) {
            int64_t value = 0;
            forward<&StepRunner::readBack>(context, call, &value);
            return value;
          },
      .position =
          [](ShardfitContext *context) {
            return static_cast<StepRunner *>(context)->position;
          },
      .fft = forward<&StepRunner::fft>,
  };
}

ShardfitCalls StepRunner::warmUpCalls() {
  auto ignore = [](auto...) {};
  return {
      .launch = ignore,
      .matmul =
          forward<&StepRunner::warmUpCall<&StepRunner::matmul, ShardfitMatmul>>,
      .allGather = ignore,
      .reduceScatter = ignore,
      .allReduce = ignore,
      .allToAll = ignore,
      .permute = ignore,
      .exchange = ignore,
      .upload = ignore,
      .download = ignore,
      .copy = ignore,
      .record = ignore,
      .wait = ignore,
      .readBack = [](auto...) { return int64_t{0}; },
      .position = stepCalls().position,
      .fft = forward<&StepRunner::warmUpCall<&StepRunner::fft, ShardfitFft>>,
  };
}

void StepRunner::callStep(const ShardfitCalls &table) {
  calls = &table;
  program.step(this);
  unwrap(outcome);
}

Traffic StepRunner::step() {
  static const ShardfitCalls table = stepCalls();
  traffic = {};
  callStep(table);
  device.finishStep();
  return traffic;
}

void StepRunner::warmUp() {
  static const ShardfitCalls table = warmUpCalls();
  callStep(table);
}

void StepRunner::launch(const ShardfitLaunch *call, const int64_t *scalars) {
  const KernelInfo &kernel =
      lookUp(program.manifest.kernels, call->kernel, "kernel");
  const auto *operands = reinterpret_cast<const ShardfitBuffer *>(call + 1);
  buffers.clear();
  for (ShardfitBuffer operand : std::span(operands, kernel.bufferCount))
    buffers.push_back(slots.resolve(operand, 0));
  device.launch(decodeStream(call->stream), call->kernel, buffers,
                std::span(scalars, kernel.scalarCount));
}

void StepRunner::matmul(const ShardfitMatmul *call) {
  const MatmulInfo &info =
      lookUp(program.manifest.matmuls, call->matmul, "product");
  int64_t lhsBytes = info.batch * info.m * info.k * byteWidth(info.operandType);
  int64_t rhsBytes = info.batch * info.k * info.n * byteWidth(info.operandType);
  int64_t resultBytes =
      info.batch * info.m * info.n * byteWidth(info.resultType);
  MatmulCall resolved{call->matmul, slots.resolve(call->lhs, lhsBytes),
                      slots.resolve(call->rhs, rhsBytes),
                      slots.resolve(call->result, resultBytes)};
  requireApart(resolved.lhs, lhsBytes, resolved.result, resultBytes,
               "a product");
  requireApart(resolved.rhs, rhsBytes, resolved.result, resultBytes,
               "a product");
  if (call->workspaceBytes != 0) {
    resolved.workspace = slots.resolve(call->workspace, call->workspaceBytes);
    resolved.workspaceBytes = call->workspaceBytes;
  }
  device.matmul(decodeStream(call->stream), resolved);
}

void StepRunner::fft(const ShardfitFft *call) {
  const FftInfo &info = lookUp(program.manifest.ffts, call->fft, "FFT");
  Stream stream = decodeStream(call->stream);
  int64_t width = byteWidth(info.type);
  int64_t bytes = info.batch * info.length * width;
  FftCall resolved{call->fft, slots.resolve(call->source, bytes),
                   slots.resolve(call->target, bytes)};
  require(call->source.offset % width == 0 && call->target.offset % width == 0,
          "the buffers of an FFT must be aligned to ", width, " bytes");
  bool isInPlace = resolved.source == resolved.target;
  if (!isInPlace)
    requireApart(resolved.source, bytes, resolved.target, bytes, "an FFT");
  if (call->workspaceBytes != 0) {
    resolved.workspace = slots.resolve(call->workspace, call->workspaceBytes);
    resolved.workspaceBytes = call->workspaceBytes;
    requireApart(resolved.source, bytes, resolved.workspace,
                 resolved.workspaceBytes, "an FFT");
    requireApart(resolved.target, bytes, resolved.workspace,
                 resolved.workspaceBytes, "an FFT");
  }
  if (info.length > 1)
    device.fft(stream, resolved);
  else if (!isInPlace)
    device.copy(stream, resolved.source, resolved.target, bytes);
}

// Alignment and workspace pick the kernel, so each descriptor runs once.
template <auto Method, typename Descriptor>
void StepRunner::warmUpCall(const Descriptor *call) {
  if (!warmedUp.emplace(reinterpret_cast<const char *>(call), sizeof(*call))
           .second)
    return;
  (this->*Method)(call);
  device.synchronize(decodeStream(call->stream));
}

template <CollectiveKind Kind>
void StepRunner::collective(const ShardfitCollective *call) {
  using enum CollectiveKind;
  int64_t ranks = sizeOf(lookUp(program.manifest.groups, call->group, "group"));
  CollectiveShape shape{Kind, decodeType(call->elementType), Reduction::Sum,
                        call->count};
  if (Kind == ReduceScatter || Kind == AllReduce) {
    shape.reduction = decode(call->reduction, Reduction::Xor, "reduction");
    require(canReduce(shape.elementType, shape.reduction),
            "a collective cannot reduce ", toString(shape.elementType), " by ",
            toString(shape.reduction));
  }
  int64_t piece = checkedProduct(call->count, byteWidth(shape.elementType));
  if (piece == 0)
    return;
  int64_t pieces = checkedProduct(piece, ranks);
  int64_t sourceBytes =
      Kind == ReduceScatter || Kind == AllToAll ? pieces : piece;
  int64_t targetBytes = Kind == AllGather || Kind == AllToAll ? pieces : piece;
  std::byte *source = slots.resolve(call->source, sourceBytes);
  std::byte *target = slots.resolve(call->target, targetBytes);
  if (Kind != AllReduce || source != target)
    requireApart(source, sourceBytes, target, targetBytes, "a collective");

  device.collective(decodeStream(call->stream),
                    {shape, call->group, source, target});
  traffic.collectiveBytes +=
      Kind == AllReduce ? 2 * (pieces - piece) / ranks : pieces - piece;
}

void StepRunner::permute(const ShardfitPermute *call) {
  const PermutationRoute &route =
      lookUp(permutations, call->permutation, "permutation");
  Stream stream = decodeStream(call->stream);
  int64_t bytes = call->bytes;
  if (bytes == 0)
    return;
  std::byte *source = slots.resolve(call->source, bytes);
  std::byte *target = slots.resolve(call->target, bytes);
  requireApart(source, bytes, target, bytes, "a permutation");

  sends.clear();
  receives.clear();
  for (int64_t receiver : route.receivers)
    sends.push_back({receiver, source, bytes});
  if (!route.sender)
    device.fillWithZeros(stream, target, bytes);
  else if (*route.sender == position)
    device.copy(stream, source, target, bytes);
  else
    receives.push_back({*route.sender, target, bytes});
  if (!sends.empty() || !receives.empty())
    device.sendAndReceive(stream, sends, receives);
  traffic.collectiveBytes += bytes;
}

void StepRunner::exchange(const ShardfitExchange *call) {
  const ExchangeRoute &route = lookUp(exchanges, call->exchange, "exchange");
  Stream stream = decodeStream(call->stream);
  std::byte *source = slots.resolve(call->source, route.sourceBytes);
  std::byte *target = slots.resolve(call->target, route.targetBytes);
  std::byte *staging = route.stagingBytes == 0
                           ? nullptr
                           : slots.resolve(call->staging, route.stagingBytes);
  requireApart(source, route.sourceBytes, target, route.targetBytes,
               "an exchange");
  requireApart(source, route.sourceBytes, staging, route.stagingBytes,
               "an exchange");
  requireApart(staging, route.stagingBytes, target, route.targetBytes,
               "an exchange");

  auto toMessage = [&](const ExchangeRoute::Piece &piece, std::byte *unstaged) {
    return Message{piece.peer,
                   (piece.isStaged ? staging : unstaged) + piece.offset,
                   piece.bytes};
  };
  sends.clear();
  receives.clear();
  for (const ExchangeRoute::Piece &piece : route.sends)
    sends.push_back(toMessage(piece, source));
  for (const ExchangeRoute::Piece &piece : route.receives) {
    receives.push_back(toMessage(piece, target));
    traffic.collectiveBytes += piece.bytes;
  }

  for (const BoxCopy &pack : route.packs)
    device.copyBox(stream, source, staging, pack);
  if (!sends.empty() || !receives.empty())
    device.sendAndReceive(stream, sends, receives);
  for (const BoxCopy &unpack : route.unpacks)
    device.copyBox(stream, staging, target, unpack);
  if (route.local)
    device.copyBox(stream, source, target, *route.local);
}

void StepRunner::enqueueCopy(const ShardfitCopy &call, int64_t sourceOffset,
                             int64_t targetOffset) {
  if (call.bytes == 0)
    return;
  std::byte *source = slots.resolve(call.source, call.bytes, sourceOffset);
  std::byte *target = slots.resolve(call.target, call.bytes, targetOffset);
  if (source == target)
    return;
  requireApart(source, call.bytes, target, call.bytes, "a copy");
  device.copy(decodeStream(call.stream), source, target, call.bytes);
}

template <Memory From, Memory To>
void StepRunner::transfer(const ShardfitCopy *call, int64_t sourceOffset,
                          int64_t targetOffset) {
  require(call->bytes == 0 || (slots.memoryOf(call->source) == From &&
                               slots.memoryOf(call->target) == To),
          From == Memory::Host ? "an upload" : "a download",
          " has a buffer in the wrong memory");
  enqueueCopy(*call, sourceOffset, targetOffset);
  traffic.hostCopyBytes += call->bytes;
}

void StepRunner::copy(const ShardfitCopy *call, int64_t sourceOffset,
                      int64_t targetOffset) {
  require(
      call->bytes == 0 ||
          slots.memoryOf(call->source) == slots.memoryOf(call->target),
      "a copy between the host and the device must be an upload or a download");
  enqueueCopy(*call, sourceOffset, targetOffset);
}

int64_t StepRunner::checkEvent(int64_t event) const {
  require(0 <= event && event < program.manifest.eventCount,
          "there is no event ", event);
  return event;
}

void StepRunner::record(int64_t stream, int64_t event) {
  device.record(decodeStream(stream), checkEvent(event));
}

void StepRunner::wait(int64_t stream, int64_t event) {
  device.wait(decodeStream(stream), checkEvent(event));
}

void StepRunner::readBack(const ShardfitReadBack *call, int64_t *value) {
  Stream stream = decodeStream(call->stream);
  ElementType type = decodeType(call->elementType);
  const std::byte *element = slots.resolve(call->source, byteWidth(type));
  if (slots.memoryOf(call->source) == Memory::Device) {
    device.copy(stream, element, readBackCell, byteWidth(type));
    element = readBackCell;
  }
  device.synchronize(stream);
  *value = visitScalarType(type, [&]<typename T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>)
      return static_cast<int64_t>(loadScalar<T>(element));
    else
      fail("cannot read back a value of type ", toString(type));
  });
}
