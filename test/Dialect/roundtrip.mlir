// RUN: shardfit-opt %s | shardfit-opt | FileCheck %s
// RUN: shardfit-opt %s --mlir-print-op-generic | shardfit-opt | FileCheck %s
// RUN: shardfit-opt %s --emit-bytecode | shardfit-opt | FileCheck %s

// CHECK: shardfit.mesh @m = <x = 2, y = 4>
shardfit.mesh @m = <x = 2, "y" = 4>
// CHECK: shardfit.mesh @listed = <"odd name" = 2, device_ids = [1, 0]>
shardfit.mesh @listed = <"odd name" = 2, device_ids = [1, 0]>
// CHECK: shardfit.mesh @empty = <>
shardfit.mesh @empty = <>

// CHECK-LABEL: func @signature
// CHECK-SAME: {shardfit.donated_to = 0 : i64, shardfit.sharding = #shardfit.sharding<@m, [{x, y}], pinned_host>}
// CHECK-SAME: -> (tensor<8xf32> {shardfit.name = "w", shardfit.sharding = #shardfit.sharding<@m, [{?}], unpinned_host>})
func.func @signature(%a: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x, y}], pinned_host>, shardfit.donated_to = 0})
    -> (tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{?}], unpinned_host>, shardfit.name = "w"}) {
  return %a : tensor<8xf32>
}

// CHECK-LABEL: func @annotations
func.func @annotations(%a: tensor<8x4xf32>) {
  // CHECK: shardfit.constraint %{{.*}} to <@m, [{x, ?}p2, {y:(1)2}], replicated = {y:(2)2}> : tensor<8x4xf32>
  %0 = shardfit.constraint %a to <@m, [{"x", ?}p2, {y:(1)2}], replicated = {y:(2)2}> : tensor<8x4xf32>
  // CHECK: shardfit.reshard %{{.*}} to <@m, [{}, {x}], unreduced = sum {y}> : tensor<8x4xf32>
  %1 = shardfit.reshard %0 to <@m, [{}, {x}], unreduced = {y}> : tensor<8x4xf32>
  // CHECK: shardfit.reshard %{{.*}} to <@m, [{}, {}], unreduced = max {y}> by all_gather
  %2 = shardfit.reshard %1 to <@m, [{}, {}], unreduced = max {y}> by all_gather : tensor<8x4xf32>
  // CHECK: shardfit.with_memory_kind %{{.*}} to pinned_host : tensor<8x4xf32>
  %3 = shardfit.with_memory_kind %a to pinned_host : tensor<8x4xf32>
  // CHECK: shardfit.shard_alike %{{.*}} group 3 : tensor<8x4xf32>
  shardfit.shard_alike %a group 3 : tensor<8x4xf32>
  // CHECK: shardfit.to_manual %{{.*}} by <@m, [{x}, {}], replicated = {y}> : tensor<8x4xf32> -> tensor<4x4xf32>
  %in = shardfit.to_manual %a by <@m, [{x}, {}], replicated = {y}> : tensor<8x4xf32> -> tensor<4x4xf32>
  // CHECK: shardfit.from_manual %{{.*}} by <@m, [{}, {y}]> : tensor<4x4xf32> -> tensor<4x16xf32>
  %out = shardfit.from_manual %in by <@m, [{}, {y}]> : tensor<4x4xf32> -> tensor<4x16xf32>
  // CHECK: shardfit.barrier %{{.*}}, %{{.*}} : tensor<8x4xf32>, tensor<8x4xf32>
  %4:2 = shardfit.barrier %2, %3 : tensor<8x4xf32>, tensor<8x4xf32>
  return
}

// CHECK-LABEL: func @transfers
func.func @transfers(%a: tensor<8x4xf32>) {
  // CHECK: shardfit.all_gather %{{.*}} over <@m, {x}> dim 1 : tensor<8x4xf32> -> tensor<8x8xf32>
  %0 = shardfit.all_gather %a over <@m, {x}> dim 1 : tensor<8x4xf32> -> tensor<8x8xf32>
  // CHECK: shardfit.reduce_scatter max %{{.*}} over <@m, {y, x}> dim 0 : tensor<8x4xf32> -> tensor<1x4xf32>
  %1 = shardfit.reduce_scatter max %a over <@m, {y, x}> dim 0 : tensor<8x4xf32> -> tensor<1x4xf32>
  // CHECK: shardfit.all_reduce sum %{{.*}} over <@m, {y}> : tensor<8x4xf32>
  %2 = shardfit.all_reduce sum %a over <@m, {y}> : tensor<8x4xf32>
  // CHECK: shardfit.all_to_all %{{.*}} over <@m, {y}> split 0 join 1 : tensor<8x4xf32> -> tensor<2x16xf32>
  %3 = shardfit.all_to_all %a over <@m, {y}> split 0 join 1 : tensor<8x4xf32> -> tensor<2x16xf32>
  // CHECK: shardfit.permute %{{.*}} over <@m, {x, y}> to <@m, {y, x}> : tensor<8x4xf32>
  %4 = shardfit.permute %a over <@m, {x, y}> to <@m, {y, x}> : tensor<8x4xf32>
  // CHECK: shardfit.permute %{{.*}} over <@m, {x}> pairs [0, 1, 1, 0] : tensor<8x4xf32>
  %5 = shardfit.permute %a over <@m, {x}> pairs [0, 1, 1, 0] : tensor<8x4xf32>
  // CHECK: shardfit.exchange %{{.*}} from <@m, [{x}, {}]> to <@m, [{x}, {}]> shape [16, 4] offsets [-1, 0] steps [8, 0]
  %6 = shardfit.exchange %a from <@m, [{x}, {}]> to <@m, [{x}, {}]> shape [16, 4] offsets [-1, 0] steps [8, 0]
      : tensor<8x4xf32> -> tensor<10x4xf32>
  // CHECK: %[[F:.*]] = shardfit.copy_start %{{.*}} to pinned_host : tensor<8x4xf32>
  %f = shardfit.copy_start %a to pinned_host : tensor<8x4xf32>
  // CHECK: shardfit.copy_done %[[F]] : tensor<8x4xf32>
  %7 = shardfit.copy_done %f : tensor<8x4xf32>
  %i = arith.constant 1 : index
  // CHECK: shardfit.upload_rows %{{.*}} at %{{.*}} : tensor<8x4xf32> -> tensor<2x4xf32>
  %8 = shardfit.upload_rows %7 at %i : tensor<8x4xf32> -> tensor<2x4xf32>
  // CHECK: shardfit.download_rows %{{.*}} into %{{.*}} at %{{.*}} : tensor<2x4xf32>, tensor<8x4xf32>
  %9 = shardfit.download_rows %8 into %7 at %i : tensor<2x4xf32>, tensor<8x4xf32>
  return
}

// CHECK-LABEL: func @local
func.func @local(%a: tensor<8xf32>, %b: tensor<1x2x4xf32>, %z: tensor<8xcomplex<f32>>) {
  // CHECK: shardfit.fft inverse %{{.*}} : tensor<8xcomplex<f32>>
  %f = shardfit.fft inverse %z : tensor<8xcomplex<f32>>
  // CHECK: %[[I:.*]] = shardfit.axis_index <@m, {x}>
  %i = shardfit.axis_index <@m, {x}>
  // CHECK: shardfit.from_host %[[I]] : tensor<i32>
  %t = shardfit.from_host %i : tensor<i32>
  // CHECK: shardfit.read_back %{{.*}} : tensor<i32>
  %j = shardfit.read_back %t : tensor<i32>
  // CHECK: shardfit.local_slice %{{.*}} dim 0 block %[[I]] : tensor<8xf32> -> tensor<4xf32>
  %0 = shardfit.local_slice %a dim 0 block %i : tensor<8xf32> -> tensor<4xf32>
  // CHECK: shardfit.resize %{{.*}} : tensor<8xf32> -> tensor<9xf32>
  %1 = shardfit.resize %a : tensor<8xf32> -> tensor<9xf32>
  // CHECK: shardfit.identity max : tensor<f32>
  %2 = shardfit.identity max : tensor<f32>
  // CHECK: shardfit.mask %{{.*}} dim 0 from %[[I]] to %{{.*}} else %{{.*}} : tensor<8xf32>, tensor<f32>
  %3 = shardfit.mask %a dim 0 from %i to %j else %2 : tensor<8xf32>, tensor<f32>
  // CHECK: shardfit.constant dense<[1, 2]> : tensor<2xi32>
  %4 = shardfit.constant dense<[1, 2]> : tensor<2xi32>
  // CHECK: shardfit.view %{{.*}} : tensor<8xf32> -> tensor<1x2x4xf32>
  %5 = shardfit.view %a : tensor<8xf32> -> tensor<1x2x4xf32>
  // CHECK: shardfit.matmul tf32 %{{.*}}, transposed %{{.*}} : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x2xf32>
  %6 = shardfit.matmul tf32 %5, transposed %b : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x2xf32>
  // CHECK: shardfit.kernel %{{.*}} : (tensor<8xf32>) -> tensor<8xf32> {
  // CHECK: shardfit.yield %{{.*}} : tensor<8xf32>
  %7 = shardfit.kernel %a : (tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%x: tensor<8xf32>):
    %n = stablehlo.negate %x : tensor<8xf32>
    shardfit.yield %n : tensor<8xf32>
  }
  return
}
