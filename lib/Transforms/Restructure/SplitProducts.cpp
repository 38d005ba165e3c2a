//===- SplitProducts.cpp - A product and its all-reduce, in turns ---------===//

#include "Loops.h"

#include "shardfit/Dialect/Shardfit/Cleanup.h"
#include "shardfit/Transforms/Blocks.h"
#include "shardfit/Transforms/OpPricer.h"
#include "shardfit/Transforms/Restructure.h"

using namespace mlir;
using namespace shardfit;
namespace hlo = shardfit::stablehlo;

static constexpr int64_t mostBlocks = 4;
/// A shorter block would no longer keep a GPU's tensor cores busy.
static constexpr int64_t leastRows = 512;
/// How far to look for other work that could hide the all-reduce.
static constexpr int lookahead = 200;

static bool isProduct(Operation *op) { return isa<MatmulOp>(op); }

/// The product whose rows `value` holds in order, if nothing else reads it.
static MatmulOp findProduct(Value value) {
  while (value.hasOneUse() && value.getDefiningOp<hlo::ReshapeOp>())
    value = value.getDefiningOp()->getOperand(0);
  auto product = value.getDefiningOp<MatmulOp>();
  return product && value.hasOneUse() && shapeOf(value)[0] == 1 &&
                 !product.getTransposeLhs() && !isComputedOnHost(product)
             ? product
             : nullptr;
}

/// Whether the next product needs the sum, and the one before had to come
/// before its own: then nothing can run beside it.
static bool isExposed(AllReduceOp reduce, MatmulOp product) {
  DenseSet<Operation *> dependent{reduce};
  Operation *op = reduce->getNextNode();
  for (int step = 0; op && step < lookahead; ++step, op = op->getNextNode()) {
    if (llvm::any_of(op->getOperands(), [&](Value operand) {
          return dependent.contains(operand.getDefiningOp());
        }))
      dependent.insert(op);
    if (!isProduct(op))
      continue;
    if (!dependent.contains(op))
      return false;
    break;
  }

  DenseSet<Operation *> needed{product};
  op = product;
  for (int step = 0; op && step < lookahead; ++step, op = op->getPrevNode()) {
    if (op != product && isProduct(op))
      return needed.contains(op);
    if (needed.contains(op))
      for (Value operand : op->getOperands())
        needed.insert(operand.getDefiningOp());
  }
  return true;
}

/// The number of blocks with the least time; 1 unless that saves a tenth.
static int64_t chooseBlocks(AllReduceOp reduce, MatmulOp product,
                            OpPricer &pricer, const Hardware &hardware) {
  OpCost transfer = pricer.price(reduce);
  double compute = pricer.price(product).seconds;
  double latency =
      pricer.priceCollective(Collective::AllReduce, transfer.axes, 0).seconds;
  double best = 0.9 * (compute + transfer.seconds);
  int64_t rows = shapeOf(product)[1], blocks = 1;
  for (int64_t count = 2; count <= mostBlocks; count *= 2) {
    if (rows % count != 0 || rows / count < leastRows)
      break;
    auto n = static_cast<double>(count);
    // The rows are copied out, the other operand is read again for each block,
    // and the sums are joined.
    double block =
        compute / n +
        kernelSeconds(hardware,
                      2 * bytesOf(product.getLhs().getType()) / count) +
        hardware.kernelLatencySeconds;
    double sum = (transfer.seconds - latency) / n + latency;
    double seconds = block + sum + (n - 1) * std::max(block, sum) +
                     kernelSeconds(hardware, bytesOf(product.getType()));
    if (seconds < best) {
      best = seconds;
      blocks = count;
    }
  }
  return blocks;
}

static void split(AllReduceOp reduce, MatmulOp product, int64_t blocks) {
  OpBuilder builder(reduce);
  hlo::TensorBuilder t(builder, product.getLoc());
  int64_t rows = shapeOf(product)[1] / blocks;
  SmallVector<Value> sums;
  for (int64_t block : llvm::seq(blocks)) {
    Value lhs =
        t.sliceDim(product.getLhs(), 1, block * rows, (block + 1) * rows);
    auto part = cast<MatmulOp>(builder.clone(*product));
    part.getLhsMutable().set(lhs);
    part.getResult().setType(withExtent(product.getType(), 1, rows));
    sums.push_back(AllReduceOp::create(builder, reduce.getLoc(), part,
                                       reduce.getReduction(),
                                       reduce.getGroup()));
  }
  reduce.replaceAllUsesWith(t.reshape(t.concatenate(sums, 1), shapeOf(reduce)));
}

void shardfit::splitProducts(func::FuncOp entry, const DeviceGrid &grid,
                             const Hardware &hardware) {
  OpPricer pricer(entry->getParentOfType<ModuleOp>(), grid, hardware);
  SmallVector<std::tuple<AllReduceOp, MatmulOp, int64_t>> chosen;
  entry.walk([&](AllReduceOp reduce) {
    MatmulOp product = findProduct(reduce.getSource());
    if (!product || product->getBlock() != reduce->getBlock())
      return;
    int64_t blocks = chooseBlocks(reduce, product, pricer, hardware);
    if (blocks > 1 && isExposed(reduce, product))
      chosen.emplace_back(reduce, product, blocks);
  });
  for (auto [reduce, product, blocks] : chosen)
    split(reduce, product, blocks);
  if (!chosen.empty())
    eraseDeadOps(entry.getBody());
}
