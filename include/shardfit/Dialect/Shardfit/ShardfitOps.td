//===- ShardfitOps.td - All ops of the dialect -------------*- tablegen -*-===//

#ifndef SHARDFIT_OPS
#define SHARDFIT_OPS

include "shardfit/Dialect/Shardfit/AnnotationOps.td"
include "shardfit/Dialect/Shardfit/LocalOps.td"
include "shardfit/Dialect/Shardfit/TransferOps.td"

#endif // SHARDFIT_OPS
