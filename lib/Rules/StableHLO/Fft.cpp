//===- Fft.cpp - The rule of fft ------------------------------------------===//

#include "Families.h"

using namespace mlir;
using namespace shardfit;

namespace {
struct Fft {
  static ShardingRule rule(stablehlo::FftOp op) {
    ShardingRule rule = ShardingRule::elementwise(op);
    for (Factor &factor :
         MutableArrayRef(rule.factors).take_back(op.getFftLength().size()))
      factor.kind = FactorKind::Whole;
    return rule;
  }
};
} // namespace

void stablehlo::attachFftRules(MLIRContext &context) {
  attach<Fft, FftOp>(context);
}
