//===- Codegen.cpp - From the LLVM dialect to machine code ----------------===//

#include "shardfit/Codegen/Codegen.h"

#include "Backend.h"
#include "Kernels.h"

#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace shardfit;

void shardfit::registerCodegen(DialectRegistry &registry) {
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

namespace {
/// One LLVM module, with a context of its own so that units compile in
/// parallel.
struct Unit {
  Backend::Kind kind = Backend::Kind::HostProgram;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
  std::string output;

  Status compile(bool asText) {
    Result<std::shared_ptr<Backend>> backend = Backend::create(kind);
    if (!backend)
      return backend.error();
    if (Status optimized = (*backend)->optimize(*module); !optimized)
      return optimized;
    if (asText) {
      llvm::raw_string_ostream(output) << *module;
      return ok();
    }
    Result<std::string> code = (*backend)->emit(*module);
    if (!code)
      return code.error();
    output = std::move(*code);
    return ok();
  }
};
} // namespace

/// Deals the CPU kernels, each a body and then its entry, into `count` modules.
static SmallVector<OwningOpRef<ModuleOp>> splitKernels(ModuleOp kernels,
                                                       size_t count) {
  SmallVector<OwningOpRef<ModuleOp>> parts;
  for (size_t i = 0; i < count; ++i)
    parts.emplace_back(ModuleOp::create(kernels.getLoc()));
  size_t definitions = 0;
  for (auto function : kernels.getOps<LLVM::LLVMFuncOp>()) {
    if (!function.isExternal()) {
      parts[definitions++ / 2 % count]->push_back(function.clone());
      continue;
    }
    for (OwningOpRef<ModuleOp> &part : parts)
      part->push_back(function.clone());
  }
  return parts;
}

static FailureOr<std::vector<Unit>> compileUnits(ModuleOp module, Target target,
                                                 bool asText) {
  std::vector<Unit> units;
  auto add = [&](ModuleOp part, Backend::Kind kind) {
    Unit &unit =
        units.emplace_back(kind, std::make_unique<llvm::LLVMContext>());
    unit.module = translateModuleToLLVMIR(part, *unit.context, "shardfit");
    return unit.module != nullptr;
  };

  auto kernels = module.lookupSymbol<ModuleOp>(kernelModuleName);
  auto hostKernels = module.lookupSymbol<ModuleOp>(hostKernelModuleName);
  SmallVector<ModuleOp> nested(module.getOps<ModuleOp>());
  for (ModuleOp inner : nested)
    inner->remove();
  bool isTranslated = add(module, Backend::Kind::HostProgram);
  for (ModuleOp inner : nested)
    module.push_back(inner);
  if (hostKernels)
    isTranslated &= add(hostKernels, Backend::Kind::CpuKernels);
  if (target == Target::Cuda) {
    isTranslated &= add(kernels, Backend::Kind::CudaKernels);
  } else {
    // A fixed rule, so that the artifact is the same on any number of cores.
    constexpr size_t functionsPerPart = 32, mostParts = 16;
    size_t count = std::min(
        kernels.getBody()->getOperations().size() / functionsPerPart + 1,
        mostParts);
    for (OwningOpRef<ModuleOp> &part :
         splitKernels(kernels, asText ? 1 : count))
      isTranslated &= add(*part, Backend::Kind::CpuKernels);
  }
  if (!isTranslated ||
      failed(
          failableParallelForEach(module.getContext(), units, [&](Unit &unit) {
            Status status = unit.compile(asText);
            return status ? success()
                          : emitError(module.getLoc(), status.error().message);
          })))
    return failure();
  return units;
}

LogicalResult shardfit::generateCode(ModuleOp module, Artifact &artifact) {
  Manifest &manifest = artifact.manifest;
  FailureOr<std::vector<Unit>> units =
      compileUnits(module, manifest.target, /*asText=*/false);
  if (failed(units))
    return failure();
  std::vector<std::string> objects;
  for (Unit &unit : *units) {
    if (unit.kind != Backend::Kind::CudaKernels)
      objects.push_back(std::move(unit.output));
    else if (!std::ranges::all_of(manifest.kernels, &KernelInfo::onHost))
      artifact.ptx = std::move(unit.output);
  }
  if (manifest.target == Target::Cpu ||
      std::ranges::any_of(manifest.kernels, &KernelInfo::onHost))
    manifest.cpuFeatures = hostFeatures();

  Result<std::string> linked = linkSharedObject(objects);
  if (!linked)
    return emitError(module.getLoc(), linked.error().message);
  artifact.sharedObject = std::move(*linked);
  return success();
}

FailureOr<std::string> shardfit::printLLVM(ModuleOp module, Target target) {
  FailureOr<std::vector<Unit>> units =
      compileUnits(module, target, /*asText=*/true);
  if (failed(units))
    return failure();
  std::string text;
  for (const Unit &unit : *units)
    text += unit.output + "\n";
  return text;
}
