//===- KernelWork.cpp - The bytes and arithmetic of a kernel --------------===//

#include "shardfit/Transforms/OpPricer.h"

using namespace mlir;
using namespace shardfit;

/// An exponential or a division, counted in additions.
static constexpr double costlyOps = 8;

double shardfit::countFlops(Operation *op) {
  ShardingRule rule = getShardingRule(op);
  double flops = rule.flopsPerPoint;
  for (const Factor &factor : rule.factors)
    flops *= static_cast<double>(factor.size);
  return flops;
}

static int findMinorFactor(const TensorFactors &tensor, Value value) {
  for (auto [factors, extent] :
       llvm::reverse(llvm::zip(tensor, shapeOf(value))))
    if (extent > 1)
      return factors.empty() ? -1 : factors.back();
  return -1;
}

/// Whether neighbours in the result are far apart in the operand.
static bool readsAcrossRows(FusibleOpInterface op, const ShardingRule &rule) {
  if (op->getNumOperands() != 1 || rankOf(op->getOperand(0)) < 2 ||
      op.getAccess(0) != Access::Once)
    return false;
  int from = findMinorFactor(rule.operands[0], op->getOperand(0));
  int to = findMinorFactor(rule.results[0], op->getResult(0));
  return from >= 0 && to >= 0 && from != to;
}

/// A pad, a concatenation or a gather picks each element's source by itself.
static bool branchesByElement(Operation *op, const ShardingRule &rule) {
  return op->getNumOperands() > 1 &&
         (rankOf(op->getOperand(1)) > 0 ||
          llvm::is_contained(
              llvm::map_range(rule.factors, std::mem_fn(&Factor::kind)),
              FactorKind::Windowed));
}

/// A kernel touches no more of a large buffer than its loops have points.
static int64_t countPoints(FusibleOpInterface root) {
  if (root.getFusionKind() != FusionKind::Root)
    return tensorTypeOf(root->getResult(0)).getNumElements();
  int64_t points = 0;
  for (auto [i, operand] : llvm::enumerate(root->getOperands()))
    if (root.getAccess(i) != Access::Updated)
      points = std::max(points, tensorTypeOf(operand).getNumElements());
  return points;
}

static void countArithmetic(Block &body, int64_t points, KernelWork &work) {
  double ops = 0;
  bool isScalar = false;
  // Branches on one index share their tests, and reads across rows their
  // misses.
  int64_t branching = 0;
  for (auto op : body.getOps<FusibleOpInterface>()) {
    int64_t elements =
        std::min(points, tensorTypeOf(op->getResult(0)).getNumElements());
    FusionKind kind = op.getFusionKind();
    if (kind == FusionKind::Cheap || kind == FusionKind::Costly) {
      ops += (kind == FusionKind::Cheap ? 1 : costlyOps) *
             static_cast<double>(elements);
    } else if (kind == FusionKind::Root) {
      double steps = getShardingRule(op).steps;
      bool hasBody = op->getNumRegions() > 0;
      isScalar |= steps > 0 || (hasBody && op.getAccess(0) == Access::Updated);
      if (hasBody)
        ops += (steps > 0 ? steps : static_cast<double>(points)) *
               static_cast<double>(
                   op->getRegion(0).front().getOperations().size());
      work.flops = countFlops(op);
    } else if (kind == FusionKind::Movement && op->getNumOperands() > 0 &&
               rankOf(op->getOperand(0)) > 0) {
      ShardingRule rule = getShardingRule(op);
      if (readsAcrossRows(op, rule))
        work.transposedBytes =
            std::max(work.transposedBytes,
                     elements * elementBytes(elementTypeOf(op->getResult(0))));
      if (branchesByElement(op, rule))
        branching = std::max(branching, elements);
    }
  }
  work.scalarOps = static_cast<double>(branching);
  (isScalar ? work.scalarOps : work.vectorOps) += ops;
}

KernelWork shardfit::measureKernel(Block &body) {
  auto root = cast<FusibleOpInterface>(body.back().getPrevNode());
  int64_t points = countPoints(root);
  KernelWork work;
  auto add = [&](Type type) {
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      work.bytes += points == 0 ? bytesOf(tensor)
                                : std::min(points, tensor.getNumElements()) *
                                      elementBytes(tensor.getElementType());
  };
  llvm::for_each(body.getArgumentTypes(), add);
  llvm::for_each(root->getResultTypes(), add);
  countArithmetic(body, points, work);
  return work;
}
