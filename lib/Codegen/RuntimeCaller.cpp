//===- RuntimeCaller.cpp - Calls through the runtime's table --------------===//

#include "RuntimeCaller.h"

using namespace mlir;
using namespace shardfit;

constexpr StringLiteral tableName = "descriptors";

Value RuntimeCaller::descriptor(ImplicitLocOpBuilder &b,
                                ArrayRef<int64_t> words) {
  Type pointer = context.getType();
  auto first = static_cast<int32_t>(table.size());
  llvm::append_range(table, words);
  return LLVM::GEPOp::create(b, pointer, b.getI64Type(),
                             LLVM::AddressOfOp::create(b, pointer, tableName),
                             ArrayRef<LLVM::GEPArg>{first});
}

/// A named function for each call keeps the host program readable.
LLVM::LLVMFuncOp RuntimeCaller::defineThunk(RuntimeFunction function,
                                            TypeRange parameters) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(
      UnknownLoc::get(module.getContext()), module.getBody());
  Type pointer = context.getType();
  auto type = LLVM::LLVMFunctionType::get(
      function.returnsInteger ? Type(b.getI64Type())
                              : LLVM::LLVMVoidType::get(module.getContext()),
      llvm::to_vector(parameters));
  auto thunk = LLVM::LLVMFuncOp::create(b, ("shardfit." + function.name).str(),
                                        type, LLVM::Linkage::Internal);
  b.setInsertionPointToStart(thunk.addEntryBlock(b));
  Value calls = LLVM::LoadOp::create(b, pointer, thunk.getArgument(0));
  Value member = LLVM::GEPOp::create(
      b, pointer, b.getI8Type(), calls,
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(function.offset)});
  SmallVector<Value> operands{LLVM::LoadOp::create(b, pointer, member)};
  llvm::append_range(operands, thunk.getArguments());
  LLVM::ReturnOp::create(b,
                         LLVM::CallOp::create(b, type, operands).getResults());
  return thunk;
}

Value RuntimeCaller::call(ImplicitLocOpBuilder &b, RuntimeFunction function,
                          ValueRange operands) {
  SmallVector<Value> all{context};
  llvm::append_range(all, operands);
  LLVM::LLVMFuncOp &thunk = thunks[function.offset];
  if (!thunk)
    thunk = defineThunk(function, ValueRange(all).getTypes());
  return LLVM::CallOp::create(b, thunk, all).getResult();
}

void RuntimeCaller::finish() {
  if (table.empty())
    return;
  OpBuilder b = OpBuilder::atBlockEnd(module.getBody());
  LLVM::GlobalOp::create(b, b.getUnknownLoc(),
                         LLVM::LLVMArrayType::get(b.getI64Type(), table.size()),
                         /*isConstant=*/true, LLVM::Linkage::Internal,
                         tableName, b.getI64TensorAttr(table), /*alignment=*/8);
}
