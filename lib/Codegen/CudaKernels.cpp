//===- CudaKernels.cpp - Kernels as grids of threads ----------------------===//

#include "Kernels.h"

#include "shardfit/Rules/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace shardfit;

constexpr int64_t warpSize = 32, largestBlock = 256;
/// Enough to fill any GPU; beyond it, each thread takes several elements.
constexpr int64_t largestGrid = 1 << 16;

/// 32-bit indices are quicker, and do while every tensor leaves room for sums.
static IntegerType chooseIndexType(func::FuncOp kernel) {
  constexpr int64_t mostElements = 1 << 29;
  auto isLarge = [](Value value) {
    return isTensor(value) &&
           tensorTypeOf(value).getNumElements() > mostElements;
  };
  bool needs64 = llvm::any_of(kernel.getArguments(), isLarge);
  for (Operation &op : kernel.front())
    needs64 |= llvm::any_of(op.getResults(), isLarge);
  return IntegerType::get(kernel.getContext(), needs64 ? 64 : 32);
}

namespace {
class CudaKernelBuilder : public KernelBuilder {
public:
  CudaKernelBuilder(func::FuncOp kernel, KernelInfo &info)
      : KernelBuilder(kernel, chooseIndexType(kernel)), info(info) {}

  void emit(LLVM::LLVMFuncOp function) {
    ValueRange parameters = function.getArguments();
    setInsertionPointToStart(&function.front());
    emitBody(parameters.take_front(info.bufferCount),
             parameters.drop_front(info.bufferCount));
  }

  void forEach(Extents shape, int64_t cost,
               function_ref<void(IndexRef)> body) override {
    forEachTeam(shape, 1, [&](IndexRef index, Value) { body(index); });
  }
  void reduce(const ReductionSpec &spec) override;
  int64_t getPreferredRun() const override { return 1; }

private:
  Value number(int64_t value) { return integer(getIndexIntegerType(), value); }
  void forEachTeam(Extents shape, int64_t teamSize,
                   function_ref<void(IndexRef, Value)> body);
  Value shuffle(Type element, Value value, int64_t distance);
  void reduceByWarps(const ReductionSpec &spec, Reduction reduction);

  KernelInfo &info;
};
} // namespace

/// Gives each point to `teamSize` neighbouring threads, and tells each its
/// lane.
void CudaKernelBuilder::forEachTeam(Extents shape, int64_t teamSize,
                                    function_ref<void(IndexRef, Value)> body) {
  int64_t points = llvm::product_of(shape);
  if (points == 0)
    return;
  int64_t threads = points * teamSize;
  info.blockSize =
      std::min<int64_t>(largestBlock, llvm::alignTo(threads, warpSize));
  info.gridSize =
      std::min(largestGrid, llvm::divideCeilSigned(threads, info.blockSize));

  auto widen = [&](Value id) {
    return scalars::convert(*this, getI32Type(), getIndexIntegerType(), id);
  };
  Value block = widen(NVVM::BlockIdXOp::create(*this, getI32Type()));
  Value thread = arith::MulIOp::create(*this, block, number(info.blockSize));
  thread = arith::AddIOp::create(
      *this, thread, widen(NVVM::ThreadIdXOp::create(*this, getI32Type())));
  Value team = arith::DivUIOp::create(*this, thread, number(teamSize));
  Value lane = arith::RemUIOp::create(*this, thread, number(teamSize));

  int64_t teams = info.gridSize * info.blockSize / teamSize;
  Value end = number(points);
  if (teams >= points) {
    when(arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, team, end),
         [&] { body(delinearize(variable(team, points), shape), lane); });
    return;
  }
  loop(team, end, number(teams), points, {}, [&](AffineExpr point, ValueRange) {
    body(delinearize(point, shape), lane);
    return Values();
  });
}

/// The value of the lane whose number differs by the bit `distance`.
Value CudaKernelBuilder::shuffle(Type element, Value value, int64_t distance) {
  Type i32 = getI32Type();
  Value bits = scalars::toBits(*this, element, value);
  Type whole = bits.getType();
  auto moveWord = [&](Value word) {
    word = scalars::convert(*this, whole, i32, word);
    Value everyLane = integer(i32, -1), lastLane = integer(i32, warpSize - 1);
    Value moved = NVVM::ShflOp::create(*this, i32, everyLane, word,
                                       integer(i32, distance), lastLane,
                                       NVVM::ShflKind::bfly, nullptr);
    return scalars::convert(*this, getIntegerType(32, /*isSigned=*/false),
                            whole, moved);
  };
  Value result = moveWord(bits);
  if (whole.isInteger(64)) {
    Value half = integer(whole, 32);
    Value high = moveWord(arith::ShRUIOp::create(*this, bits, half));
    result = arith::OrIOp::create(*this, result,
                                  arith::ShLIOp::create(*this, high, half));
  }
  return scalars::fromBits(*this, element, result);
}

void CudaKernelBuilder::reduceByWarps(const ReductionSpec &spec,
                                      Reduction reduction) {
  Type element = elementTypeOf(spec.inputs.front());
  SmallVector<int64_t> reduced = reducedExtents(spec);
  int64_t length = llvm::product_of(reduced);
  forEachTeam(
      shapeOf(getRoot()->getResult(0)), warpSize,
      [&](IndexRef index, Value lane) {
        Value end = number(length), step = number(warpSize);
        Values sum =
            loop(lane, end, step, length,
                 scalars::identity(*this, element, reduction),
                 [&](AffineExpr place, ValueRange before) {
                   Index source = mergeIndex(index, delinearize(place, reduced),
                                             spec.dims);
                   return spec.combine(before, elements(spec.inputs, source));
                 });
        for (int64_t distance = warpSize / 2; distance > 0; distance /= 2)
          sum = spec.combine(sum, shuffle(element, sum[0], distance));
        when(arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, lane,
                                   number(0)),
             [&] {
               store(0, index, spec.combine(elements(spec.inits, {}), sum)[0]);
             });
      });
}

void CudaKernelBuilder::reduce(const ReductionSpec &spec) {
  // A thread for each result reads neighbours only if the minor dimension is
  // kept, and fills the GPU only if there are many results.
  constexpr int64_t manyResults = 1 << 12;
  Value input = spec.inputs.front();
  int64_t results = tensorTypeOf(getRoot()->getResult(0)).getNumElements();
  bool suitsThreads = !llvm::is_contained(spec.dims, rankOf(input) - 1) &&
                      results >= manyResults;
  if (spec.known && !suitsThreads && !isa<ComplexType>(elementTypeOf(input)) &&
      llvm::product_of(reducedExtents(spec)) >= warpSize)
    reduceByWarps(spec, *spec.known);
  else
    reduceEachAlone(spec);
}

FailureOr<KernelInfo> shardfit::emitCudaKernel(func::FuncOp kernel,
                                               ModuleOp module) {
  KernelInfo info = describeKernel(kernel);
  LLVM::LLVMFuncOp function =
      createKernelFunction(module, info.symbol, info, 0);
  CudaKernelBuilder builder(kernel, info);
  builder.emit(function);
  if (builder.hasFailed())
    return failure();
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    builder.getDenseI32ArrayAttr(
                        {static_cast<int32_t>(info.blockSize), 1, 1}));
  return info;
}
