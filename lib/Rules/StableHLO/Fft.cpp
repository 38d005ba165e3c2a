//===- Fft.cpp - The rule of fft ------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;

namespace {
struct Fft {
  static ShardingRule rule(stablehlo::FftOp op) {
    ShardingRule rule = ShardingRule::whole(op);
    for (auto [dim, size] :
         llvm::enumerate(shapeOf(op).drop_back(op.getFftLength().size())))
      rule.operands[0][dim] = rule.results[0][dim] = {rule.addFactor(size)};
    return rule;
  }
};
} // namespace

void stablehlo::attachFftRules(MLIRContext &context) {
  attach<Fft, FftOp>(context);
}
