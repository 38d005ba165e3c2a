//===- Runtime.h - The shardfit_rt dialect ----------------------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_RUNTIME_RUNTIME_H
#define SHARDFIT_DIALECT_RUNTIME_RUNTIME_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

#include "shardfit/Dialect/Runtime/RuntimeDialect.h.inc"
#include "shardfit/Dialect/Runtime/RuntimeInterfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "shardfit/Dialect/Runtime/RuntimeTypes.h.inc"
#define GET_OP_CLASSES
#include "shardfit/Dialect/Runtime/RuntimeOps.h.inc"

namespace shardfit::rt {

/// On a kernel's result: the argument whose buffer it is written to.
constexpr llvm::StringLiteral overwritesAttrName = "shardfit_rt.overwrites";

inline BufferType bufferTypeOf(mlir::Value value) {
  return llvm::cast<BufferType>(value.getType());
}

/// `Upload` or `Download`, for a copy between host and device.
std::optional<Stream> getCopyStream(mlir::Operation *op);

/// For reports and traces: `matmul`, `all_gather {data}`, a kernel's name.
std::string describeCall(mlir::Operation *op);

/// The sizes of a scheduled step's memory, on each device.
struct MemorySizes {
  int64_t deviceArena = 0, hostArena = 0;
  /// Arguments, and results that reuse none.
  int64_t deviceSignature = 0, hostSignature = 0;
  int64_t constants = 0;
  /// The device temporaries that are live at the peak.
  int64_t liveAtPeak = 0;
  /// Where each constant starts among the constants.
  llvm::DenseMap<mlir::Operation *, int64_t> constantOffsets;

  int64_t deviceOutsideArena() const { return deviceSignature + constants; }
};

MemorySizes measureMemory(mlir::func::FuncOp step);

/// The offset of each constant, and then their end, which is the same for any
/// order of the sizes.
llvm::SmallVector<int64_t> layOutConstants(llvm::ArrayRef<int64_t> sizes);

} // namespace shardfit::rt

#endif // SHARDFIT_DIALECT_RUNTIME_RUNTIME_H
