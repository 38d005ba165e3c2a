//===- ShardingRule.h - An op as a set of factors ---------------*- C++ -*-===//
//
// A factor is a letter of the op's einsum: `ik,kj->ij` has the parallel factors
// i and j and the reduced factor k. Giving axes to each factor splits every
// operand and result consistently, so that each device can run its part alone.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_DIALECT_SHARDFIT_SHARDINGRULE_H
#define SHARDFIT_DIALECT_SHARDFIT_SHARDINGRULE_H

#include "shardfit/Sharding/Layout.h"

#include "mlir/IR/Operation.h"

namespace shardfit {

enum class FactorKind : uint8_t {
  Parallel,
  /// Splitting it leaves partial results, to be combined by the reduction.
  Reduced,
  /// Its dimensions differ in size or origin, so a shard needs some elements of
  /// its neighbours. The op's own `partition` fetches them.
  Windowed,
  /// The op cannot split it, but shardings spread along it.
  Whole,
};

struct Factor {
  int64_t size = 1;
  FactorKind kind = FactorKind::Parallel;
  /// It is a part of a longer dimension, so its axes must divide it.
  bool mustDivide = false;
  /// For a windowed factor, about the share of each operand's shard that moves.
  double movedShare = 0;
};

/// The factors of one dimension, major to minor. With none, the dimension must
/// be whole. A factor takes axes only if those before it are split fully.
using DimFactors = llvm::SmallVector<int, 2>;
using TensorFactors = llvm::SmallVector<DimFactors, 4>;

/// The axes of each factor.
using FactorAxes = llvm::SmallVector<AxisList, 4>;

struct ShardingRule {
  llvm::SmallVector<Factor, 4> factors;
  llvm::SmallVector<TensorFactors, 2> operands;
  llvm::SmallVector<TensorFactors, 1> results;

  Reduction reduction = Reduction::Sum;
  /// An operand that must enter the reduction once, not once a device.
  int accumulator = -1;
  /// The op masks the padding of its reduced factors itself.
  bool masksPadding = false;
  /// If these operands are all partial sums, so is the result.
  llvm::SmallVector<int, 2> linearOperands;
  /// The work of one point of the factors' space, beside moving the tensors.
  double flopsPerPoint = 0;
  /// For an op with loops of its own: how often its body runs in all, if that
  /// is not once for each element of its largest operand.
  double steps = 0;

  /// A rule with no factors, which keeps every tensor of `op` whole.
  static ShardingRule whole(mlir::Operation *op);
  /// A factor for each dimension of the first result, shared by every tensor of
  /// that rank.
  static ShardingRule elementwise(mlir::Operation *op);

  int addFactor(int64_t size, FactorKind kind = FactorKind::Parallel);

  /// Whether `axis` can be appended to a factor's axes.
  bool canSplit(const FactorAxes &axes, int factor, Axis axis) const;
  /// Gives the factors as much of a dimension's axes as they can take.
  void project(const DimFactors &dim, const AxisList &dimAxes,
               FactorAxes &axes) const;
  /// Drops the axes of whole factors, and those that no layout could show.
  void legalize(FactorAxes &axes) const;

  /// The axes of the reduced factors.
  AxisList reducedAxes(const FactorAxes &axes) const;
  Layout operandLayout(unsigned operand, const FactorAxes &axes) const;
  Layout resultLayout(unsigned result, const FactorAxes &axes) const;
};

/// Axes for an op's factors, and those along which partial sums pass through.
struct Split {
  FactorAxes axes;
  AxisList passed;

  Layout operandLayout(const ShardingRule &rule, unsigned operand) const;
  Layout resultLayout(const ShardingRule &rule, unsigned result) const;
  bool operator==(const Split &) const = default;
};

/// The op's own rule, or else one that keeps its tensors whole.
ShardingRule getShardingRule(mlir::Operation *op);

} // namespace shardfit

#endif // SHARDFIT_DIALECT_SHARDFIT_SHARDINGRULE_H
