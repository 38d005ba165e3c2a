//===- Passes.h - The stages of the compiler --------------------*- C++ -*-===//

#ifndef SHARDFIT_PASSES_H
#define SHARDFIT_PASSES_H

#include "shardfit/Runtime/Artifact.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace shardfit {

inline llvm::cl::ValuesClass targetValues() {
  return llvm::cl::values(clEnumValN(Target::Cpu, "cpu", "Threads"),
                          clEnumValN(Target::Cuda, "cuda", "NVIDIA GPUs"));
}

/// What to do about a gather of a whole tensor that no annotation asks for.
enum class GatherPolicy : uint8_t { Allow, Warn, Error };

inline llvm::cl::ValuesClass gatherPolicyValues() {
  return llvm::cl::values(
      clEnumValN(GatherPolicy::Allow, "allow", "Say nothing"),
      clEnumValN(GatherPolicy::Warn, "warn", "Warn"),
      clEnumValN(GatherPolicy::Error, "error", "Fail"));
}

/// A negative option stands for no limit.
inline int64_t orNoLimit(int64_t bytes) {
  return bytes < 0 ? INT64_MAX : bytes;
}

#define GEN_PASS_DECL
#include "shardfit/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "shardfit/Passes.h.inc"

} // namespace shardfit

#endif // SHARDFIT_PASSES_H
