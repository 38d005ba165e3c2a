//===- HostSlices.cpp - Parts of host tensors, without the whole ----------===//
//
// Resharding uploads every host operand whole. Where only a slice is read or
// written, as a scan does with one layer of a stack, only that slice moves.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

using namespace mlir;
using namespace shardfit;
namespace hlo = shardfit::stablehlo;

Value shardfit::copiedFrom(Value value, bool toHost) {
  auto done = value.getDefiningOp<CopyDoneOp>();
  if (!done)
    return {};
  auto start = done.getFuture().getDefiningOp<CopyStartOp>();
  return isOnHost(start.getKind()) == toHost ? start.getSource() : Value();
}

/// The host's own value for the first row of a slice of whole rows; else null.
static Value findFirstRow(hlo::TensorBuilder &t, Value whole, Value part,
                          ValueRange starts) {
  if (starts.empty() || bytesOf(part.getType()) == 0 ||
      shapeOf(whole).drop_front() != shapeOf(part).drop_front())
    return {};
  return buildHostRow(t, starts.front(), shapeOf(whole)[0] - shapeOf(part)[0]);
}

static bool readsLittleOf(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<hlo::DynamicSliceOp, hlo::GatherOp, hlo::SliceOp>(user) &&
         use.getOperandNumber() == 0 &&
         2 * bytesOf(user->getResult(0).getType()) <=
             bytesOf(use.get().getType());
}

static Value readPart(hlo::TensorBuilder &t, Operation *op) {
  Value host = copiedFrom(op->getOperand(0), /*toHost=*/false);
  if (!host || !llvm::all_of(op->getOperand(0).getUses(), readsLittleOf))
    return {};
  if (auto slice = dyn_cast<hlo::DynamicSliceOp>(op))
    if (Value row = findFirstRow(t, host, slice, slice.getStartIndices()))
      return UploadRowsOp::create(t.builder, t.loc, slice.getType(), host, row);

  // A kernel can read pinned memory itself. The barrier keeps that to one.
  Operation *direct = t.builder.clone(*op);
  direct->setOperand(0, host);
  return BarrierOp::create(t.builder, t.loc, direct->getResultTypes(),
                           direct->getResults())
      .getResult(0);
}

/// JAX sends a row to the host before it writes it into the host's stack.
static Value skipRoundTrip(hlo::TensorBuilder &t, Value rows) {
  Value source = rows;
  while (auto reshape = source.getDefiningOp<hlo::ReshapeOp>())
    source = reshape.getOperand();
  Value host = copiedFrom(source, /*toHost=*/false);
  Value device = host ? copiedFrom(host, /*toHost=*/true) : Value();
  return device ? t.reshape(device, shapeOf(rows)) : rows;
}

static Value writePart(hlo::TensorBuilder &t, CopyDoneOp op) {
  Value updated = copiedFrom(op, /*toHost=*/true);
  auto update =
      updated ? updated.getDefiningOp<hlo::DynamicUpdateSliceOp>() : nullptr;
  Value host =
      update ? copiedFrom(update.getOperand(), /*toHost=*/false) : Value();
  if (!host || !update->hasOneUse() || isComputedOnHost(update))
    return {};
  Value row =
      findFirstRow(t, host, update.getUpdate(), update.getStartIndices());
  if (!row)
    return {};
  return DownloadRowsOp::create(t.builder, t.loc, host,
                                skipRoundTrip(t, update.getUpdate()), row);
}

Value shardfit::sliceOnHost(hlo::TensorBuilder &t, Operation *op) {
  if (auto done = dyn_cast<CopyDoneOp>(op))
    return writePart(t, done);
  return isa<hlo::DynamicSliceOp, hlo::GatherOp, hlo::SliceOp>(op) &&
                 !isComputedOnHost(op)
             ? readPart(t, op)
             : Value();
}
