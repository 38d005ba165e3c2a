//===- Runtime.cpp - The shardfit_rt dialect ------------------------------===//

#include "shardfit/Dialect/Runtime/Runtime.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;

#include "shardfit/Dialect/Runtime/RuntimeDialect.cpp.inc"
#include "shardfit/Dialect/Runtime/RuntimeInterfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "shardfit/Dialect/Runtime/RuntimeTypes.cpp.inc"
#define GET_OP_CLASSES
#include "shardfit/Dialect/Runtime/RuntimeOps.cpp.inc"

void rt::RuntimeDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "shardfit/Dialect/Runtime/RuntimeOps.cpp.inc"
      >();
}

LogicalResult rt::LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "names no kernel: " << getKernelAttr();
  if (kernel.getNumArguments() != getReads().size() + getScalars().size() ||
      kernel.getNumResults() != getWrites().size())
    return emitOpError("does not match its kernel's signature");

  auto fits = [](ValueRange buffers, TypeRange tensors) {
    return llvm::all_of(llvm::zip(buffers, tensors), [](auto pair) {
      return bufferTypeOf(std::get<0>(pair)).getBytes() ==
             bytesOf(std::get<1>(pair));
    });
  };
  if (!fits(getReads(), kernel.getArgumentTypes()) ||
      !fits(getWrites(), kernel.getResultTypes()))
    return emitOpError("has a buffer of another size than the kernel's tensor");

  for (auto [result, written] : llvm::enumerate(getWrites())) {
    auto overwrites =
        kernel.getResultAttrOfType<IntegerAttr>(result, overwritesAttrName);
    for (auto [argument, read] : llvm::enumerate(getReads()))
      if ((read == written) !=
          (overwrites && overwrites.getValue() == argument))
        return emitOpError() << "and its kernel disagree on whether result "
                             << result << " overwrites argument " << argument;
  }
  return success();
}

LogicalResult rt::CopyOp::verify() {
  if (getSource().getType().getBytes() != getTarget().getType().getBytes())
    return emitOpError("needs buffers of one size");
  return success();
}

bool rt::CopyOp::isUpload() {
  return isOnHost(getSource().getType().getKind()) &&
         !isOnHost(getTarget().getType().getKind());
}

bool rt::CopyOp::isDownload() {
  return !isOnHost(getSource().getType().getKind()) &&
         isOnHost(getTarget().getType().getKind());
}

bool rt::CopyPartOp::isUpload() {
  return isOnHost(getSource().getType().getKind());
}

int64_t rt::CopyPartOp::getBytes() {
  return (isUpload() ? getTarget() : getSource()).getType().getBytes();
}

LogicalResult rt::CopyPartOp::verify() {
  BufferType source = getSource().getType(), target = getTarget().getType();
  if (isOnHost(source.getKind()) == isOnHost(target.getKind()) ||
      getBytes() > std::min(source.getBytes(), target.getBytes()))
    return emitOpError("needs a device buffer, and a host buffer no smaller");
  return success();
}

void rt::CopyPartOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getSourceMutable());
  effects.emplace_back(MemoryEffects::Write::get(), &getTargetMutable());
  // A download keeps the rest of its target.
  if (!isUpload())
    effects.emplace_back(MemoryEffects::Read::get(), &getTargetMutable());
}

std::optional<Stream> rt::getCopyStream(Operation *op) {
  if (auto part = dyn_cast<CopyPartOp>(op))
    return part.isUpload() ? Stream::Upload : Stream::Download;
  auto copy = dyn_cast<CopyOp>(op);
  if (!copy || (!copy.isUpload() && !copy.isDownload()))
    return std::nullopt;
  return copy.isUpload() ? Stream::Upload : Stream::Download;
}

int64_t rt::alignmentFor(int64_t bytes) {
  if (bytes >= 4096)
    return 256;
  return std::clamp<int64_t>(llvm::bit_floor<uint64_t>(bytes), 1, 16);
}

rt::MemorySizes rt::measureMemory(func::FuncOp step) {
  MemorySizes sizes;
  for (Operation &op : step.front()) {
    if (!isa<ArgumentOp, ResultOp, ConstantOp, TemporaryOp>(op))
      continue;
    BufferType type = bufferTypeOf(op.getResult(0));
    bool onHost = isOnHost(type.getKind());
    if (auto temporary = dyn_cast<TemporaryOp>(op)) {
      int64_t &arena = onHost ? sizes.hostArena : sizes.deviceArena;
      if (std::optional<uint64_t> offset = temporary.getOffset())
        arena = std::max<int64_t>(arena, *offset + type.getBytes());
      if (temporary.getLiveAtPeak())
        sizes.liveAtPeak += type.getBytes();
    } else if (isa<ConstantOp>(op)) {
      int64_t offset =
          llvm::alignTo(sizes.constants, alignmentFor(type.getBytes()));
      sizes.constantOffsets[&op] = offset;
      sizes.constants = offset + type.getBytes();
    } else if (auto result = dyn_cast<ResultOp>(op);
               !result || !result.getReuses()) {
      (onHost ? sizes.hostSignature : sizes.deviceSignature) += type.getBytes();
    }
  }
  return sizes;
}
