//===- RuntimeCaller.h - Calls through the runtime's table ------*- C++ -*-===//

#ifndef SHARDFIT_LIB_CODEGEN_RUNTIMECALLER_H
#define SHARDFIT_LIB_CODEGEN_RUNTIMECALLER_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace shardfit {

/// A member of `ShardfitCalls`.
struct RuntimeFunction {
  llvm::StringRef name;
  size_t offset = 0;
  bool returnsInteger = false;
};

/// Builds the host program's calls and its table of descriptors.
class RuntimeCaller {
public:
  RuntimeCaller(mlir::ModuleOp module, mlir::Value context)
      : module(module), context(context) {}

  /// The address of these words among the artifact's constants.
  mlir::Value descriptor(mlir::ImplicitLocOpBuilder &b,
                         llvm::ArrayRef<int64_t> words);
  /// Passes the context, and then `operands`. Gives the result, if any.
  mlir::Value call(mlir::ImplicitLocOpBuilder &b, RuntimeFunction function,
                   mlir::ValueRange operands);
  /// Defines the table. Call this last.
  void finish();

private:
  mlir::LLVM::LLVMFuncOp defineThunk(RuntimeFunction function,
                                     mlir::TypeRange parameters);

  mlir::ModuleOp module;
  mlir::Value context;
  std::vector<int64_t> table;
  llvm::DenseMap<size_t, mlir::LLVM::LLVMFuncOp> thunks;
};

} // namespace shardfit

#endif // SHARDFIT_LIB_CODEGEN_RUNTIMECALLER_H
