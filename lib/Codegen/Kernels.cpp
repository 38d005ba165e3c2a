//===- Kernels.cpp - What kernels share on every target -------------------===//

#include "Kernels.h"

#include "shardfit/Dialect/Runtime/Runtime.h"

using namespace mlir;
using namespace shardfit;

KernelInfo shardfit::describeKernel(func::FuncOp kernel) {
  KernelInfo info;
  // A kernel's name becomes a symbol of ELF and of PTX, whatever it holds.
  info.symbol = "shardfit_";
  for (char c : kernel.getName())
    info.symbol += llvm::isAlnum(c) || c == '_'
                       ? std::string(1, c)
                       : "$" + llvm::toHex(StringRef(&c, 1));
  for (Value argument : kernel.getArguments())
    ++(isTensor(argument) ? info.bufferCount : info.scalarCount);
  for (unsigned i = 0; i < kernel.getNumResults(); ++i)
    if (!kernel.getResultAttr(i, rt::overwritesAttrName))
      ++info.bufferCount;
  return info;
}

LLVM::LLVMFuncOp shardfit::createKernelFunction(ModuleOp module, StringRef name,
                                                const KernelInfo &info,
                                                unsigned extraIntegers) {
  MLIRContext *context = module.getContext();
  OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<Type> types(info.bufferCount,
                          LLVM::LLVMPointerType::get(context));
  types.append(info.scalarCount + extraIntegers, builder.getI64Type());
  auto function = LLVM::LLVMFuncOp::create(
      builder, builder.getUnknownLoc(), name,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context), types));
  SmallVector<DictionaryAttr> attrs(
      info.bufferCount,
      builder.getDictionaryAttr(builder.getNamedAttr(
          LLVM::LLVMDialect::getNoAliasAttrName(), builder.getUnitAttr())));
  attrs.resize(types.size());
  function.setAllArgAttrs(attrs);
  function.setNoUnwind(true);
  builder.setInsertionPointToStart(function.addEntryBlock(builder));
  LLVM::ReturnOp::create(builder, builder.getUnknownLoc(), ValueRange());
  return function;
}
