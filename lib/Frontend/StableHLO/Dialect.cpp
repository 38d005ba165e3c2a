//===- Dialect.cpp - The generated parts of StableHLO and CHLO ------------===//

#include "Syntax.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;

#include "shardfit/Frontend/StableHLO/CHLODialect.cpp.inc"
#include "shardfit/Frontend/StableHLO/StableHLODialect.cpp.inc"
#include "shardfit/Frontend/StableHLO/StableHLOEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "shardfit/Frontend/StableHLO/StableHLOAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "shardfit/Frontend/StableHLO/StableHLOOps.cpp.inc"
#define GET_OP_CLASSES
#include "shardfit/Frontend/StableHLO/CHLOOps.cpp.inc"

void stablehlo::StableHLODialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "shardfit/Frontend/StableHLO/StableHLOAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "shardfit/Frontend/StableHLO/StableHLOOps.cpp.inc"
      >();
}

void chlo::CHLODialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "shardfit/Frontend/StableHLO/CHLOOps.cpp.inc"
      >();
}
