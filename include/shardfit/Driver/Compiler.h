//===- Compiler.h - One program, from text to artifact ----------*- C++ -*-===//

#ifndef SHARDFIT_DRIVER_COMPILER_H
#define SHARDFIT_DRIVER_COMPILER_H

#include "shardfit/Driver/Pipeline.h"
#include "shardfit/Report/Plan.h"

#include "llvm/Support/SourceMgr.h"

namespace shardfit {

/// Call `load`, then `plan`, then one of the functions that finish. An error's
/// message is ready to print: it starts with its location and `error:`.
class Compiler {
public:
  Compiler();

  /// Told the name of each stage as it starts.
  std::function<void(llvm::StringRef)> onStage;
  /// Told each warning, ready to print.
  std::function<void(llvm::StringRef)> onWarning;

  /// Parses and imports. `name` is the file's, for messages.
  Status load(llvm::StringRef text, llvm::StringRef name);
  int64_t getDeviceCount();
  /// Forgets meshes, shardings and memory kinds: the program that a sharded run
  /// must agree with.
  Status keepOneDevice();

  /// Instead of `plan`: the program of one device, for another back end.
  Result<std::string> printStableHLO(const CompileOptions &options);

  /// Succeeds even if the plan is over its budget.
  Result<Plan> plan(const CompileOptions &options);
  /// The error for a plan that does not fit.
  Error refuse(const Plan &plan);

  Result<Artifact> buildArtifact();
  std::string printMLIR();
  Result<std::string> printLLVM();

private:
  mlir::LogicalResult run(llvm::function_ref<void(mlir::OpPassManager &)> add);
  void handle(mlir::Diagnostic &diagnostic);
  void announce(llvm::StringRef stage) const;
  Error takeErrors();

  mlir::MLIRContext context;
  llvm::SourceMgr sources;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::string fileName, errors;
  Target target = Target::Cuda;
};

} // namespace shardfit

#endif // SHARDFIT_DRIVER_COMPILER_H
