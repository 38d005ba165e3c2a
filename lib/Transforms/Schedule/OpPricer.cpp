//===- OpPricer.cpp - The time and bytes of each runtime op ---------------===//

#include "shardfit/Transforms/StreamModel.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace shardfit;

Exchange shardfit::toExchange(rt::ExchangeOp op, const DeviceGrid &grid) {
  return grid.toExchange(op.getFrom(), op.getTo(), op.getShape(),
                         op.getOffsets(), op.getSteps(), op.getLengths());
}

OpCost OpPricer::priceKernel(func::FuncOp kernel) const {
  auto root = cast<FusibleOpInterface>(kernel.front().back().getPrevNode());
  // A kernel touches no more of a large buffer than its loops have points.
  int64_t points = 0;
  if (root.getFusionKind() != FusionKind::Root)
    points = tensorTypeOf(root->getResult(0)).getNumElements();
  else
    for (auto [i, operand] : llvm::enumerate(root->getOperands()))
      if (root.getAccess(i) != Access::Updated)
        points = std::max(points, tensorTypeOf(operand).getNumElements());

  int64_t bytes = 0;
  for (Type type : llvm::concat<const Type>(kernel.getArgumentTypes(),
                                            kernel.getResultTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      bytes += points == 0 ? bytesOf(tensor)
                           : std::min(points, tensor.getNumElements()) *
                                 elementBytes(tensor.getElementType());

  ShardingRule rule = getShardingRule(root);
  double flops = rule.flopsPerPoint;
  for (const Factor &factor : rule.factors)
    flops *= static_cast<double>(factor.size);
  return {kernelSeconds(hardware, bytes, flops), flops};
}

OpCost OpPricer::priceCollective(Collective kind, GroupAttr group,
                                 Value source) const {
  AxisList axes = grid.toAxes(group);
  int64_t bytes = rt::bufferTypeOf(source).getBytes();
  return {.seconds = collectiveSeconds(hardware, kind, axes, bytes),
          .collectiveBytes = collectiveBytes(kind, sizeOf(axes), bytes),
          .axes = axes,
          .isCollective = true};
}

static bool isHostBuffer(Value value) {
  auto buffer = dyn_cast<rt::BufferType>(value.getType());
  return buffer && isOnHost(buffer.getKind());
}

OpCost OpPricer::price(Operation *op) {
  auto collective = [&](Collective kind) {
    return [this, kind](auto known) {
      return priceCollective(kind, known.getGroup(), known.getSource());
    };
  };
  return TypeSwitch<Operation *, OpCost>(op)
      .Case([&](rt::LaunchOp launch) {
        auto [known, isNew] = kernels.try_emplace(launch.getKernelAttr());
        if (isNew)
          known->second =
              priceKernel(symbols.lookup<func::FuncOp>(launch.getKernel()));
        OpCost cost = known->second;
        // A kernel that reaches host memory goes at the pace of the link.
        if (llvm::any_of(launch.getOperands(), isHostBuffer))
          cost.seconds += hostCopySeconds(
              hardware,
              rt::bufferTypeOf(launch.getWrites().front()).getBytes());
        return cost;
      })
      .Case([&](rt::MatmulOp matmul) {
        double flops = 2;
        for (int64_t size : matmul.getSizes())
          flops *= static_cast<double>(size);
        int64_t bytes = 0;
        for (Value buffer : matmul.getOperands().take_front(3))
          bytes += rt::bufferTypeOf(buffer).getBytes();
        ElementType type =
            toElementType(matmul.getOperandType()).value_or(ElementType::F32);
        return OpCost{
            matmulSeconds(hardware, flops, bytes, type, matmul.getTf32()),
            flops};
      })
      .Case([&](rt::FftOp fft) {
        int64_t bytes = fft.getSource().getType().getBytes();
        double points = static_cast<double>(bytes) /
                        static_cast<double>(elementBytes(fft.getElementType()));
        return OpCost{kernelSeconds(hardware, 2 * bytes,
                                    5 * points * std::log2(fft.getLength()))};
      })
      .Case<rt::AllGatherOp>(collective(Collective::AllGather))
      .Case<rt::ReduceScatterOp>(collective(Collective::ReduceScatter))
      .Case<rt::AllReduceOp>(collective(Collective::AllReduce))
      .Case<rt::AllToAllOp>(collective(Collective::AllToAll))
      .Case<rt::PermuteOp>(collective(Collective::Permute))
      .Case([&](rt::ExchangeOp exchange) {
        ExchangeVolume volume = measureExchange(toExchange(exchange, grid));
        int64_t width = elementBytes(exchange.getElementType());
        return OpCost{.seconds = exchangeSeconds(hardware, volume, width),
                      .collectiveBytes = volume.received * width,
                      .axes = volume.axes,
                      .isCollective = true};
      })
      .Case([&](rt::CopyOp copy) {
        int64_t bytes = copy.getSource().getType().getBytes();
        if (!copy.isUpload() && !copy.isDownload())
          return OpCost{kernelSeconds(hardware, 2 * bytes)};
        return OpCost{.seconds = hostCopySeconds(hardware, bytes),
                      .hostCopyBytes = bytes};
      })
      .Case([&](rt::CopyPartOp copy) {
        return OpCost{.seconds = hostCopySeconds(hardware, copy.getBytes()),
                      .hostCopyBytes = copy.getBytes()};
      })
      .Case(
          [&](rt::ReadBackOp) { return OpCost{hostCopySeconds(hardware, 0)}; })
      .Default(OpCost());
}
