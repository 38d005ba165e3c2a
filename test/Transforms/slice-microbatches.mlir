// RUN: shardfit-opt %s --shardfit-slice='largest=4096 microbatches=true' | shardfit-opt | FileCheck %s
// RUN: shardfit-opt %s --shardfit-slice='largest=4096' | FileCheck %s --check-prefix=LARGE

!x = tensor<256x4xf32>
!w = tensor<4x16xf32>
!shard = tensor<2x16xf32>
!wide = tensor<256x16xf32>
shardfit.mesh @m = <x = 2>

// A microbatch takes in the small values, gathers its own weight, and scatters its own gradient.
// CHECK: scf.for {{.*}} -> (tensor<2x16xf32>)
// CHECK-DAG: stablehlo.sine {{.*}} : tensor<64x4xf32>
// CHECK-DAG: shardfit.all_gather
// CHECK: shardfit.reduce_scatter
// CHECK: scf.yield

// Otherwise all three stay outside the loop.
// LARGE-DAG: stablehlo.sine {{.*}} : tensor<256x4xf32>
// LARGE-DAG: shardfit.all_gather
// LARGE: scf.for
// LARGE: scf.yield
// LARGE: shardfit.reduce_scatter
func.func @main(%input: !x, %shard: !shard) -> !shard attributes {shardfit.partitioned} {
  %a = stablehlo.abs %input : !x
  %b = stablehlo.sqrt %a : !x
  %x = stablehlo.sine %b : !x
  %w = shardfit.all_gather %shard over <@m, {x}> dim 0 : !shard -> !w
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !w) -> !wide
  %1 = stablehlo.tanh %0 : !wide
  %2 = stablehlo.dot_general %x, %1, contracting_dims = [0] x [0] : (!x, !wide) -> !w
  %3 = shardfit.reduce_scatter sum %2 over <@m, {x}> dim 0 : !w -> !shard
  return %3 : !shard
}
