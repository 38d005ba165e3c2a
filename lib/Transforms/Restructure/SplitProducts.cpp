//===- SplitProducts.cpp - A product and its collective, in turns ---------===//
//
// Both go in blocks of rows, so that one block travels while another is
// multiplied. Reshapes and transposes between them that only reorder rows can
// move to the product's other side.
//
//===----------------------------------------------------------------------===//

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
/// How far to look for other work that could hide the collective.
static constexpr int lookahead = 200;

namespace {
struct Pair {
  MatmulOp product;
  /// An all-gather of its rows, or a reduction of its result.
  Operation *collective = nullptr;
  /// From the first of the two to the second.
  SmallVector<Operation *> rowMoves;
  /// The pieces that the collective cuts the rows into, or joins them from.
  int64_t ranks = 1;
  int64_t blocks = 1;

  bool gathers() const { return isa<AllGatherOp>(collective); }
};
} // namespace

static bool movesOnlyRows(Operation *op) {
  if (auto transpose = dyn_cast_or_null<hlo::TransposeOp>(op))
    return transpose.getPermutation().back() == rankOf(transpose) - 1;
  return isa_and_nonnull<hlo::ReshapeOp>(op) && rankOf(op->getResult(0)) > 0 &&
         rankOf(op->getOperand(0)) > 0 &&
         shapeOf(op->getResult(0)).back() == shapeOf(op->getOperand(0)).back();
}

/// Takes a product, or a reducing collective, and looks back from it.
static std::optional<Pair> findPair(Operation *last, const DeviceGrid &grid) {
  Pair pair;
  Value value = last->getOperand(0);
  bool isShared = !value.hasOneUse();
  for (; movesOnlyRows(value.getDefiningOp());
       value = value.getDefiningOp()->getOperand(0)) {
    pair.rowMoves.insert(pair.rowMoves.begin(), value.getDefiningOp());
    isShared |= !value.getDefiningOp()->getOperand(0).hasOneUse();
  }
  pair.product = dyn_cast<MatmulOp>(last);
  if (pair.product) {
    pair.collective = value.getDefiningOp<AllGatherOp>();
  } else if (!isShared) {
    pair.product = value.getDefiningOp<MatmulOp>();
    pair.collective = last;
  }
  if (!pair.product || !pair.collective || shapeOf(pair.product)[0] != 1 ||
      pair.product.getTransposeLhs() || isComputedOnHost(pair.product) ||
      pair.product->getBlock() != pair.collective->getBlock())
    return std::nullopt;
  if (!isa<AllReduceOp>(pair.collective)) {
    Value source = pair.collective->getOperand(0);
    if (pair.collective->getAttrOfType<IntegerAttr>("dim").getInt() + 1 ==
        rankOf(source))
      return std::nullopt;
    pair.ranks =
        sizeOf(grid.toAxes(pair.collective->getAttrOfType<GroupAttr>("group")));
  }
  return pair;
}

/// Whether the next product needs what `from` gives; nothing if there is none.
static std::optional<bool> feedsNextProduct(Operation *from) {
  DenseSet<Operation *> dependent{from};
  Operation *op = from->getNextNode();
  for (int step = 0; op && step < lookahead; ++step, op = op->getNextNode()) {
    if (llvm::any_of(op->getOperands(), [&](Value operand) {
          return dependent.contains(operand.getDefiningOp());
        }))
      dependent.insert(op);
    if (isa<MatmulOp>(op))
      return dependent.contains(op);
  }
  return std::nullopt;
}

static Operation *findPreviousProduct(Operation *from) {
  Operation *op = from->getPrevNode();
  for (int step = 0; op && step < lookahead; ++step, op = op->getPrevNode())
    if (isa<MatmulOp>(op))
      return op;
  return nullptr;
}

static bool needs(Operation *op, Operation *earlier) {
  DenseSet<Operation *> needed{op};
  for (; op != earlier; op = op->getPrevNode())
    if (needed.contains(op))
      for (Value operand : op->getOperands())
        needed.insert(operand.getDefiningOp());
  return needed.contains(earlier);
}

/// Whether the products before and after are both tied to the pair, so that
/// neither can run beside its collective.
static bool isExposed(const Pair &pair) {
  Operation *first = pair.gathers() ? pair.collective : pair.product;
  Operation *previous = findPreviousProduct(first);
  if (previous && !needs(first, previous))
    return false;
  if (pair.gathers())
    return findPreviousProduct(pair.product) == previous;
  return feedsNextProduct(pair.collective).value_or(true);
}

/// The number of blocks with the least time; 1 unless that saves a tenth.
static int64_t chooseBlocks(const Pair &pair, OpPricer &pricer,
                            const Hardware &hardware) {
  MatmulOp product = pair.product;
  OpCost transfer = pricer.price(pair.collective);
  double compute = pricer.price(product).seconds;
  double latency =
      pricer.priceCollective(Collective::AllReduce, transfer.axes, 0).seconds;
  double best = 0.9 * (compute + transfer.seconds);
  int64_t rows = shapeOf(product)[1], blocks = 1;
  for (int64_t count = 2; count <= mostBlocks; count *= 2) {
    if (rows % (count * pair.ranks) != 0 || rows / count < leastRows)
      break;
    auto n = static_cast<double>(count);
    // The rows are copied out, and the results are joined.
    double block =
        compute / n + hardware.kernelLatencySeconds +
        kernelSeconds(hardware,
                      2 * bytesOf(product.getLhs().getType()) / count);
    double move = (transfer.seconds - latency) / n + latency;
    double seconds = block + move + (n - 1) * std::max(block, move) +
                     kernelSeconds(hardware, bytesOf(product.getType()));
    if (seconds < best) {
      best = seconds;
      blocks = count;
    }
  }
  return blocks;
}

namespace {
class Splitter {
public:
  explicit Splitter(const Pair &pair)
      : pair(pair), builder(pair.collective),
        t(builder, this->pair.product.getLoc()),
        rows(shapeOf(this->pair.product)[1] / pair.ranks / pair.blocks) {}

  void splitReduction();
  void splitGather();

private:
  /// Gives `value` this shape, but keeps its own last extent.
  Value reshapeRows(Value value, ArrayRef<int64_t> like) {
    SmallVector<int64_t> shape(like);
    shape.back() = shapeOf(value).back();
    return t.reshape(value, shape);
  }
  Value moveRows(Value value);
  /// Each of these takes and gives [pieces, rows, columns].
  Value takeBlock(Value value, int64_t pieces, int64_t block);
  Value multiply(Value block);
  Value transfer(Value block, int64_t pieces);

  Pair pair;
  OpBuilder builder;
  hlo::TensorBuilder t;
  /// Of one piece of one block.
  int64_t rows;
};
} // namespace

Value Splitter::moveRows(Value value) {
  for (Operation *op : pair.rowMoves) {
    auto transpose = dyn_cast<hlo::TransposeOp>(op);
    value = transpose ? t.transpose(value, transpose.getPermutation())
                      : reshapeRows(value, shapeOf(op->getResult(0)));
  }
  return value;
}

Value Splitter::takeBlock(Value value, int64_t pieces, int64_t block) {
  return t.sliceDim(reshapeRows(value, {pieces, rows * pair.blocks, 0}), 1,
                    block * rows, (block + 1) * rows);
}

Value Splitter::multiply(Value block) {
  Value lhs = reshapeRows(block, {1, pair.ranks * rows, 0});
  auto part = cast<MatmulOp>(builder.clone(*pair.product));
  part.getLhsMutable().set(lhs);
  part.getResult().setType(withExtent(part.getType(), 1, shapeOf(lhs)[1]));
  return reshapeRows(part, shapeOf(block));
}

Value Splitter::transfer(Value block, int64_t pieces) {
  Operation *part = builder.clone(*pair.collective);
  part->setOperand(0, block);
  part->getResult(0).setType(withExtent(tensorTypeOf(block), 0, pieces));
  if (part->hasAttr("dim"))
    part->setAttr("dim", builder.getI64IntegerAttr(0));
  return part->getResult(0);
}

void Splitter::splitReduction() {
  Value lhs = moveRows(pair.product.getLhs());
  SmallVector<Value> sums;
  for (int64_t block : llvm::seq(pair.blocks))
    sums.push_back(transfer(multiply(takeBlock(lhs, pair.ranks, block)), 1));
  Value sum = pair.collective->getResult(0);
  sum.replaceAllUsesWith(t.reshape(t.concatenate(sums, 1), shapeOf(sum)));
}

void Splitter::splitGather() {
  SmallVector<Value> gathered, products;
  for (int64_t block : llvm::seq(pair.blocks))
    gathered.push_back(transfer(
        takeBlock(pair.collective->getOperand(0), 1, block), pair.ranks));
  Value whole = pair.collective->getResult(0);
  whole.replaceAllUsesWith(
      t.reshape(t.concatenate(gathered, 1), shapeOf(whole)));

  builder.setInsertionPoint(pair.product);
  for (Value block : gathered)
    products.push_back(multiply(block));
  pair.product.replaceAllUsesWith(t.reshape(
      moveRows(reshapeRows(t.concatenate(products, 1), shapeOf(whole))),
      shapeOf(pair.product)));
}

void shardfit::splitProducts(func::FuncOp entry, const DeviceGrid &grid,
                             const Hardware &hardware) {
  OpPricer pricer(entry->getParentOfType<ModuleOp>(), grid, hardware);
  SmallVector<Pair> chosen;
  DenseSet<Operation *> taken;
  entry.walk([&](Operation *op) {
    if (!isa<MatmulOp, AllReduceOp, ReduceScatterOp>(op))
      return;
    std::optional<Pair> pair = findPair(op, grid);
    if (!pair || taken.contains(pair->product) ||
        taken.contains(pair->collective))
      return;
    pair->blocks = chooseBlocks(*pair, pricer, hardware);
    if (pair->blocks == 1 || !isExposed(*pair))
      return;
    taken.insert(pair->product);
    taken.insert(pair->collective);
    chosen.push_back(std::move(*pair));
  });
  for (const Pair &pair : chosen) {
    if (pair.gathers())
      Splitter(pair).splitGather();
    else
      Splitter(pair).splitReduction();
  }
  if (!chosen.empty())
    eraseDeadOps(entry.getBody());
}
