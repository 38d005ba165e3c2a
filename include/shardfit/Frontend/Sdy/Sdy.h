//===- Sdy.h - The syntax of Shardy's annotations ---------------*- C++ -*-===//

#ifndef SHARDFIT_FRONTEND_SDY_SDY_H
#define SHARDFIT_FRONTEND_SDY_SDY_H

#include "shardfit/Dialect/Shardfit/Shardfit.h"

#include "shardfit/Frontend/Sdy/SdyDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "shardfit/Frontend/Sdy/SdyAttrs.h.inc"
#define GET_OP_CLASSES
#include "shardfit/Frontend/Sdy/SdyOps.h.inc"

#endif // SHARDFIT_FRONTEND_SDY_SDY_H
