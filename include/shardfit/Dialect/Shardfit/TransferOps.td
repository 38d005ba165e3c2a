//===- TransferOps.td - Collectives and host copies --------*- tablegen -*-===//

#ifndef SHARDFIT_TRANSFER_OPS
#define SHARDFIT_TRANSFER_OPS

include "shardfit/Dialect/Shardfit/ShardfitBase.td"

class Shardfit_CollectiveOp<string mnemonic, list<Trait> traits = []>
    : Shardfit_MeshUserOp<mnemonic, traits # [Pure]> {
  let results = (outs Shardfit_Tensor:$result);
}

def Shardfit_AllGatherOp : Shardfit_CollectiveOp<"all_gather"> {
  let summary = "Joins the shards of a group along a dimension";
  let description = [{
    ```mlir
    // [a], [b]  ->  [a b], [a b]
    %1 = shardfit.all_gather %0 over <@m, {x}> dim 0 : tensor<4xf32> -> tensor<8xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_GroupAttr:$group,
                       I64Attr:$dim);
  let assemblyFormat = [{
    $source `over` $group `dim` $dim attr-dict
    `:` type($source) `->` type($result)
  }];
}

def Shardfit_ReduceScatterOp : Shardfit_CollectiveOp<"reduce_scatter"> {
  let summary = "Reduces over a group, and leaves each device one block";
  let description = [{
    ```mlir
    // [a b], [c d]  ->  [a+c], [b+d]
    %1 = shardfit.reduce_scatter sum %0 over <@m, {x}> dim 0 : tensor<8xf32> -> tensor<4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source,
                       Shardfit_ReductionAttr:$reduction,
                       Shardfit_GroupAttr:$group, I64Attr:$dim);
  let assemblyFormat = [{
    custom<Keyword>($reduction) $source `over` $group `dim` $dim attr-dict
    `:` type($source) `->` type($result)
  }];
}

def Shardfit_AllReduceOp
    : Shardfit_CollectiveOp<"all_reduce",
                            [AllTypesMatch<["source", "result"]>]> {
  let summary = "Reduces over a group, for every device";
  let description = [{
    ```mlir
    // [a], [b]  ->  [a+b], [a+b]
    %1 = shardfit.all_reduce sum %0 over <@m, {x}> : tensor<8xf32>
    ```

    `min` and `max` keep a NaN.
  }];
  let arguments = (ins Shardfit_Tensor:$source,
                       Shardfit_ReductionAttr:$reduction,
                       Shardfit_GroupAttr:$group);
  let assemblyFormat = [{
    custom<Keyword>($reduction) $source `over` $group attr-dict
    `:` type($result)
  }];
}

def Shardfit_AllToAllOp : Shardfit_CollectiveOp<"all_to_all"> {
  let summary = "Splits one dimension among a group, and joins another";
  let description = [{
    Device i receives block i of each member's `split` dimension, and lays them
    along `join` in the order of their ranks.

    ```mlir
    // [a b], [c d]  ->  [a; c], [b; d]
    %1 = shardfit.all_to_all %0 over <@m, {x}> split 1 join 0 : tensor<4x8xf32> -> tensor<8x4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_GroupAttr:$group,
                       I64Attr:$split_dim, I64Attr:$join_dim);
  let assemblyFormat = [{
    $source `over` $group `split` $split_dim `join` $join_dim attr-dict
    `:` type($source) `->` type($result)
  }];
}

def Shardfit_PermuteOp
    : Shardfit_CollectiveOp<"permute", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Sends each shard whole to one other device";
  let description = [{
    With `to`, which has the group's axes in another order, the device of rank i
    in the group sends to the device of rank i in `to`. `pairs` instead lists a
    sender, its receiver, the next sender, and so on; a device that receives
    nothing gets zeros.

    ```mlir
    %1 = shardfit.permute %0 over <@m, {x, y}> to <@m, {y, x}> : tensor<8xf32>
    %2 = shardfit.permute %0 over <@m, {x}> pairs [0, 1, 1, 0] : tensor<8xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_GroupAttr:$group,
                       OptionalAttr<Shardfit_GroupAttr>:$to,
                       OptionalAttr<DenseI64ArrayAttr>:$pairs);
  let assemblyFormat = [{
    $source `over` $group (`to` $to^)? (`pairs` $pairs^)? attr-dict
    `:` type($result)
  }];
}

def Shardfit_ExchangeOp : Shardfit_CollectiveOp<"exchange"> {
  let summary = "Gives each device a window of a sharded tensor";
  let description = [{
    The source is a shard of a tensor of this `shape`, split by `from`. Along
    each dimension, the device whose block in `to` is i gets the elements from
    `offset + i * step` on. It receives only those that it lacks. What lies
    outside the tensor holds anything. Halos, shifts and uneven reshards are all
    exchanges.

    ```mlir
    // A halo of one element on each side.
    %1 = shardfit.exchange %0 from <@m, [{x}\]> to <@m, [{x}\]>
        shape [8] offsets [-1] steps [4] : tensor<4xf32> -> tensor<6xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_ShardingAttr:$from,
                       Shardfit_ShardingAttr:$to, DenseI64ArrayAttr:$shape,
                       DenseI64ArrayAttr:$offsets, DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $source `from` $from `to` $to `shape` $shape `offsets` $offsets
    `steps` $steps attr-dict `:` type($source) `->` type($result)
  }];
}

def Shardfit_CopyStartOp : Shardfit_Op<"copy_start", [
    Pure,
    TypesMatchWith<"the future holds the source's type", "source", "future",
                   "FutureType::get($_ctxt, "
                   "::llvm::cast<::mlir::RankedTensorType>($_self))">
  ]> {
  let summary = "Starts copying a tensor to another memory kind";
  let description = [{
    Each device copies its own shard, so the layout is unchanged.

    ```mlir
    %f = shardfit.copy_start %0 to pinned_host : tensor<8x4xf32>
    %1 = shardfit.copy_done %f : tensor<8x4xf32>
    ```

    Only `shardfit.copy_done` may use the future.
  }];
  let arguments = (ins Shardfit_Tensor:$source, Shardfit_MemoryKindAttr:$kind);
  let results = (outs Shardfit_FutureType:$future);
  let assemblyFormat =
      "$source `to` custom<Keyword>($kind) attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def Shardfit_CopyDoneOp : Shardfit_Op<"copy_done", [
    Pure,
    TypesMatchWith<"the future holds the result's type", "result", "future",
                   "FutureType::get($_ctxt, "
                   "::llvm::cast<::mlir::RankedTensorType>($_self))">
  ]> {
  let summary = "Gives the tensor that a copy has written";
  let description = [{
    The future comes straight from a `shardfit.copy_start`. Only the users of
    the result wait for the copy.
  }];
  let arguments = (ins Shardfit_FutureType:$future);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat = "$future attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Shardfit_UploadRowsOp : Shardfit_Op<"upload_rows", [Pure]> {
  let summary = "Copies some leading rows of a host tensor to the device";
  let description = [{
    The rows must exist.

    ```mlir
    %1 = shardfit.upload_rows %0 at %i : tensor<8x4xf32> -> tensor<1x4xf32>
    ```
  }];
  let arguments = (ins Shardfit_Tensor:$host, Index:$first_row);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat =
      "$host `at` $first_row attr-dict `:` type($host) `->` type($result)";
  let hasVerifier = 1;
}

def Shardfit_DownloadRowsOp
    : Shardfit_Op<"download_rows", [Pure, AllTypesMatch<["host", "result"]>]> {
  let summary = "Gives a host tensor with some leading rows from the device";
  let description = [{
    The rows must exist. The host tensor is changed in place if nothing else
    needs it.

    ```mlir
    %2 = shardfit.download_rows %1 into %0 at %i : tensor<1x4xf32>, tensor<8x4xf32>
    ```
  }];
  let arguments =
      (ins Shardfit_Tensor:$host, Shardfit_Tensor:$rows, Index:$first_row);
  let results = (outs Shardfit_Tensor:$result);
  let assemblyFormat = [{
    $rows `into` $host `at` $first_row attr-dict `:` type($rows) `,` type($host)
  }];
  let hasVerifier = 1;
}

#endif // SHARDFIT_TRANSFER_OPS
