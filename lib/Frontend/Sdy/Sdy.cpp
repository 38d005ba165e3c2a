//===- Sdy.cpp - The syntax of Shardy's annotations -----------------------===//

#include "shardfit/Frontend/Sdy/Sdy.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;

#include "shardfit/Frontend/Sdy/SdyDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "shardfit/Frontend/Sdy/SdyAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "shardfit/Frontend/Sdy/SdyOps.cpp.inc"

void sdy::SdyDialect::initialize() {
  addAttributes<TensorShardingAttr, ShardingsAttr>();
  addOperations<
#define GET_OP_LIST
#include "shardfit/Frontend/Sdy/SdyOps.cpp.inc"
      >();
}
