//===- Pipeline.cpp - The stages, in order --------------------------------===//

#include "shardfit/Driver/Pipeline.h"

#include "shardfit/Codegen/Codegen.h"
#include "shardfit/Dialect/Runtime/Runtime.h"
#include "shardfit/Frontend/Sdy/Sdy.h"
#include "shardfit/Frontend/StableHLO/StableHLO.h"
#include "shardfit/Passes.h"
#include "shardfit/Rules/Registration.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace shardfit;

void shardfit::addPartitioningPasses(OpPassManager &passes,
                                     const CompileOptions &options) {
  passes.addPass(createPropagatePass());
  passes.addPass(createReshardPass({options.hardware, options.gathers}));
  passes.addPass(createPartitionPass());
}

void shardfit::addPlanningPasses(OpPassManager &passes,
                                 const CompileOptions &options) {
  // Sharing subexpressions any earlier would tie unrelated shardings together.
  passes.addPass(createSimplifyPass({options.allowTf32}));
  // Fusion decides which values take memory, so it comes before any ordering.
  passes.addPass(createFusePass());
  passes.addPass(createFitPass());
  passes.addPass(createBufferizePass({options.hardware, options.target}));
  passes.addPass(createSchedulePass(
      {options.hardware, options.overlap, options.memoryBudget}));
  passes.addPass(createVerifyPass());
}

void shardfit::registerShardfitDialects(DialectRegistry &registry) {
  registry.insert<ShardfitDialect, rt::RuntimeDialect, sdy::SdyDialect,
                  stablehlo::StableHLODialect, chlo::CHLODialect,
                  arith::ArithDialect, func::FuncDialect, scf::SCFDialect>();
  registerShardfitRules(registry);
  registerStableHLORules(registry);
  registerCodegen(registry);
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<Target> target{*this, "target", llvm::cl::desc("Where it will run"),
                        llvm::cl::init(Target::Cuda), targetValues()};
  Option<std::string> hardware{*this, "hardware",
                               llvm::cl::desc("A hardware preset or file"),
                               llvm::cl::init("h100")};
  Option<int64_t> memoryBudget{*this, "memory-budget",
                               llvm::cl::desc("Bytes that overlap may fill"),
                               llvm::cl::init(-1)};
  Option<bool> allowTf32{*this, "allow-tf32",
                         llvm::cl::desc("Follow each product's own precision"),
                         llvm::cl::init(true)};
  Option<bool> overlap{*this, "overlap",
                       llvm::cl::desc("Run transfers beside compute"),
                       llvm::cl::init(true)};
  Option<GatherPolicy> gathers{
      *this, "gathers", llvm::cl::desc("On a gather that nobody asked for"),
      llvm::cl::init(GatherPolicy::Warn), gatherPolicyValues()};
};
} // namespace

void shardfit::registerShardfitPassesAndPipeline() {
  registerShardfitPasses();
  static PassPipelineRegistration<PipelineOptions> pipeline(
      "shardfit-pipeline", "Runs every stage, down to calls of the runtime",
      [](OpPassManager &passes, const PipelineOptions &given) {
        CompileOptions options{given.target,       given.hardware,
                               given.memoryBudget, given.allowTf32,
                               given.overlap,      given.gathers};
        passes.addPass(createImportPass());
        addPartitioningPasses(passes, options);
        addPlanningPasses(passes, options);
        passes.addPass(createLowerToLLVMPass({options.target}));
      });
}
