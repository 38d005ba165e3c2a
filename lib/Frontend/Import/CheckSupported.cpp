//===- CheckSupported.cpp - Refuses what cannot be compiled ---------------===//

#include "Import.h"

#include "shardfit/Frontend/StableHLO/StableHLO.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace shardfit;

/// Leaves room to add up every tensor of a program in 64 bits.
constexpr int64_t maxTensorBytes = int64_t{1} << 48;

static bool isTooLarge(RankedTensorType type) {
  int64_t bytes = elementBytes(type.getElementType());
  for (int64_t size : type.getShape())
    if (llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes) ||
        bytes > maxTensorBytes)
      return true;
  return false;
}

static std::string describeProblem(Type type) {
  std::string text;
  llvm::raw_string_ostream os(text);
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (type.isIndex() || type.isInteger(1) || isa<FutureType>(type))
    return text;
  if (!isStaticTensor(type) || tensor.getEncoding())
    os << "the type " << type << " is not supported";
  else if (!toElementType(tensor.getElementType()))
    os << "elements of type " << tensor.getElementType()
       << " are not supported";
  else if (isTooLarge(tensor))
    os << type << " is larger than the limit of 2^48 bytes";
  return text;
}

static bool hasScalars(Operation *op) {
  return llvm::all_of(op->getResults(), [](Value result) {
    return isTensor(result) && rankOf(result) == 0;
  });
}

static bool isHostArithmetic(Operation *op) {
  return isa_and_nonnull<arith::ArithDialect>(op->getDialect()) &&
         llvm::none_of(op->getResults(), isTensor);
}

/// Most of our own ops belong in the program of one device only.
static bool suitsItsFunction(Operation *op) {
  bool isAnnotation =
      isa<ConstraintOp, ReshardOp, WithMemoryKindOp, ShardAlikeOp>(op);
  if (op->getParentOfType<func::FuncOp>()->hasAttr(partitionedAttrName))
    return !isAnnotation && isa_and_nonnull<ShardfitDialect>(op->getDialect());
  return isAnnotation || isa<BarrierOp, ReadBackOp, AxisIndexOp>(op);
}

static std::string describeProblem(Operation *op) {
  std::string name = ("'" + op->getName().getStringRef() + "'").str();
  if (auto call = dyn_cast<stablehlo::CustomCallOp>(op))
    return ("the custom call @" + call.getCallTargetName() +
            " is not supported")
        .str();
  if (op->hasAttr("algorithm"))
    return name + " with an algorithm is not supported";
  if (isa<scf::ForOp, scf::WhileOp, scf::IndexSwitchOp>(op) &&
      !llvm::all_of(op->getResults(), isTensor))
    return name + " may carry only tensors";
  if (auto loop = dyn_cast<scf::WhileOp>(op);
      loop &&
      !llvm::equal(loop.getConditionOp().getArgs(), loop.getBeforeArguments()))
    return name + " must pass its arguments on unchanged";
  if (op->hasTrait<OpTrait::IsTerminator>())
    return "";

  auto fusible = dyn_cast<FusibleOpInterface>(op);
  if (isa<FusibleOpInterface>(op->getParentOp())) {
    if (!fusible || fusible.getFusionKind() == FusionKind::Root ||
        !hasScalars(op) || !llvm::all_of(op->getOperands(), isTensor))
      return name + " is not supported in a region that combines scalars";
  } else if (!fusible && !isHostArithmetic(op) && !suitsItsFunction(op) &&
             !isa<ShardingRuleOpInterface, scf::ForOp, scf::WhileOp,
                  scf::IndexSwitchOp>(op)) {
    return name + " is not supported here";
  }
  for (Type type : op->getResultTypes())
    if (std::string problem = describeProblem(type); !problem.empty())
      return problem;
  return "";
}

LogicalResult shardfit::checkSupported(func::FuncOp entry) {
  llvm::StringSet<> reported;
  auto report = [&](Location loc, const std::string &problem) {
    if (!problem.empty() && reported.insert(problem).second)
      emitError(loc, problem);
  };
  for (BlockArgument argument : entry.getArguments())
    report(argument.getLoc(), describeProblem(argument.getType()));
  entry.getBody().walk(
      [&](Operation *op) { report(op->getLoc(), describeProblem(op)); });
  return success(reported.empty());
}
