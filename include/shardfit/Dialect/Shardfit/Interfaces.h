//===- Interfaces.h - How a payload op joins in -----------------*- C++ -*-===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_INTERFACES_H
#define SHARDFIT_DIALECT_SHARDFIT_INTERFACES_H

#include "shardfit/Dialect/Shardfit/ShardingRule.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/OpDefinition.h"

namespace shardfit {

class KernelBuilder;
class ShardBuilder;

enum class FusionKind : uint8_t {
  /// Changes the shape and not the bytes.
  Reshape,
  /// Only picks or makes elements: free to repeat.
  Movement,
  /// An instruction or two an element.
  Cheap,
  /// Should run once an element.
  Costly,
  /// Has loops of its own, so it ends a kernel.
  Root,
};

enum class Access : uint8_t {
  /// Element i of the result reads element i, in row-major order.
  SamePlace,
  /// Each element is read at most once.
  Once,
  Repeated,
  /// The result with the operand's number is that operand, changed in place.
  Updated,
};

llvm::SmallVector<mlir::Value> cloneOnShards(ShardBuilder &builder);
void storeEachElement(KernelBuilder &builder);

} // namespace shardfit

#include "shardfit/Dialect/Shardfit/Interfaces.h.inc"

#endif // SHARDFIT_DIALECT_SHARDFIT_INTERFACES_H
