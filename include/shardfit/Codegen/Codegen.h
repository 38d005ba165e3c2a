//===- Codegen.h - From a scheduled step to an artifact ---------*- C++ -*-===//

#ifndef SHARDFIT_CODEGEN_CODEGEN_H
#define SHARDFIT_CODEGEN_CODEGEN_H

#include "shardfit/Runtime/Artifact.h"

#include "mlir/IR/BuiltinOps.h"

namespace shardfit {

/// Rewrites a module of `shardfit_rt` ops in the LLVM dialect: the host
/// program, with the kernels in a nested module. Gives the artifact without its
/// code.
mlir::FailureOr<Artifact> lowerToLLVM(mlir::ModuleOp module, Target target);

/// Adds the code of a lowered module to its artifact.
mlir::LogicalResult generateCode(mlir::ModuleOp module, Artifact &artifact);

/// The optimized LLVM IR of a lowered module: the host program, then the
/// kernels.
mlir::FailureOr<std::string> printLLVM(mlir::ModuleOp module, Target target);

/// Loads what `generateCode` and `printLLVM` need.
void registerCodegen(mlir::DialectRegistry &registry);

} // namespace shardfit

#endif // SHARDFIT_CODEGEN_CODEGEN_H
