//===- InverseErf.h - The inverse of the error function ---------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FRONTEND_IMPORT_INVERSEERF_H
#define SHARDFIT_LIB_FRONTEND_IMPORT_INVERSEERF_H

#include "shardfit/Frontend/StableHLO/Builders.h"

namespace shardfit {

mlir::Value buildInverseErf(stablehlo::TensorBuilder &b, mlir::Value operand);

} // namespace shardfit

#endif // SHARDFIT_LIB_FRONTEND_IMPORT_INVERSEERF_H
