//===- Backend.h - LLVM and LLD, with no MLIR -------------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_CODEGEN_BACKEND_H
#define SHARDFIT_LIB_CODEGEN_BACKEND_H

#include "shardfit/Support/Result.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <vector>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace shardfit {

/// Compiles one LLVM module.
class Backend {
public:
  enum class Kind : uint8_t { HostProgram, CpuKernels, CudaKernels };

  static Result<std::shared_ptr<Backend>> create(Kind kind);

  Status optimize(llvm::Module &module);
  /// An object file, or PTX.
  Result<std::string> emit(llvm::Module &module);

private:
  Kind kind = Kind::HostProgram;
  std::shared_ptr<llvm::TargetMachine> machine;
};

/// The instruction set extensions that CPU kernels may use.
std::vector<std::string> hostFeatures();

Result<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects);

} // namespace shardfit

#endif // SHARDFIT_LIB_CODEGEN_BACKEND_H
