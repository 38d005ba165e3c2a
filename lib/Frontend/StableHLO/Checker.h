//===- Checker.h - What StableHLO's verifiers share -------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_FRONTEND_STABLEHLO_CHECKER_H
#define SHARDFIT_LIB_FRONTEND_STABLEHLO_CHECKER_H

#include "shardfit/Frontend/StableHLO/StableHLO.h"

namespace shardfit::stablehlo {

/// Each check reports its own failure and returns false, so they chain by `&&`.
class Checker {
public:
  using Dims = llvm::ArrayRef<int64_t>;

  explicit Checker(mlir::Operation *op) : op(op) {}

  bool that(bool holds, const llvm::Twine &otherwise) {
    if (!holds)
      op->emitOpError(otherwise);
    return holds;
  }

  bool type(mlir::Value value, Dims shape, mlir::Type element) {
    if (!that(llvm::all_of(shape, [](int64_t n) { return n >= 0; }),
              "would give a negative size"))
      return false;
    auto expected = mlir::RankedTensorType::get(shape, element);
    if (value.getType() != expected)
      op->emitOpError() << "expects " << expected << ", but has "
                        << value.getType();
    return value.getType() == expected;
  }

  /// The result has this shape, and the first operand's element type.
  bool result(Dims shape) {
    return type(op->getResult(0), shape, elementTypeOf(op->getOperand(0)));
  }

  bool count(size_t found, size_t expected, llvm::StringRef what) {
    return that(found == expected, "expects " + llvm::Twine(expected) + " " +
                                       what + ", but has " +
                                       llvm::Twine(found));
  }

  /// Together, the lists name distinct dimensions of `value`.
  bool dims(mlir::Value value, Dims some, Dims more = {}) {
    llvm::SmallDenseSet<int64_t> seen;
    for (int64_t dim : llvm::concat<const int64_t>(some, more))
      if (!that(dim >= 0 && dim < rankOf(value),
                "names dimension " + llvm::Twine(dim) +
                    " of a tensor of rank " + llvm::Twine(rankOf(value))) ||
          !that(seen.insert(dim).second,
                "names dimension " + llvm::Twine(dim) + " twice"))
        return false;
    return true;
  }

  /// The entries are at least `least`, and small enough not to overflow.
  bool range(Dims values, int64_t least, llvm::StringRef what) {
    return that(
        llvm::all_of(values,
                     [&](int64_t n) { return n >= least && n <= limit; }),
        "has " + what + " out of range");
  }

  bool region(mlir::Region &region, mlir::TypeRange arguments,
              mlir::TypeRange results) {
    mlir::Block &block = region.front();
    if (block.getArgumentTypes() == arguments && !block.empty() &&
        llvm::isa<ReturnOp>(block.back()) &&
        block.back().getOperandTypes() == results)
      return true;
    op->emitOpError() << "expects a region from (" << arguments << ") to ("
                      << results << ")";
    return false;
  }

  /// The region combines two scalars for each of `inputs` into one.
  bool reducer(mlir::Region &body, mlir::ValueRange inputs) {
    llvm::SmallVector<mlir::Type> once;
    for (mlir::Value input : inputs)
      once.push_back(scalarOf(input));
    llvm::SmallVector<mlir::Type> twice = once;
    twice.append(once);
    return region(body, twice, once);
  }

  static mlir::Type scalarOf(mlir::Value value) {
    return tensorTypeOf(value).clone(Dims());
  }

  static constexpr int64_t limit = int64_t{1} << 48;

private:
  mlir::Operation *op;
};

} // namespace shardfit::stablehlo

#endif // SHARDFIT_LIB_FRONTEND_STABLEHLO_CHECKER_H
