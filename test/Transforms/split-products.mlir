// RUN: shardfit-opt %s --split-input-file --shardfit-split-products | shardfit-opt --split-input-file | FileCheck %s

!t = tensor<1x8192x8192xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @an_exposed_sum_goes_in_blocks
// CHECK: stablehlo.slice %arg0 [0:1, 0:2048, 0:8192]
// CHECK-NEXT: shardfit.matmul
// CHECK-NEXT: %[[FIRST:.*]] = shardfit.all_reduce sum {{.*}} : tensor<1x2048x8192xf32>
// CHECK: stablehlo.slice %arg0 [0:1, 6144:8192, 0:8192]
// CHECK-NEXT: shardfit.matmul
// CHECK-NEXT: %[[LAST:.*]] = shardfit.all_reduce
// CHECK-NEXT: stablehlo.concatenate %[[FIRST]], %{{.*}}, %{{.*}}, %[[LAST]], dim = 1
func.func @an_exposed_sum_goes_in_blocks(%x: !t, %w: !t) -> !t attributes {shardfit.partitioned} {
  %0 = shardfit.matmul tf32 %x, %w : (!t, !t) -> !t
  %1 = shardfit.all_reduce sum %0 over <@m, {x}> : !t
  return %1 : !t
}

// -----

!t = tensor<1x8192x8192xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @a_sum_that_another_product_hides_stays_whole
// CHECK-NEXT: shardfit.matmul
// CHECK-NEXT: shardfit.all_reduce {{.*}} : tensor<1x8192x8192xf32>
func.func @a_sum_that_another_product_hides_stays_whole(%x: !t, %w: !t) -> (!t, !t) attributes {shardfit.partitioned} {
  %0 = shardfit.matmul tf32 %x, %w : (!t, !t) -> !t
  %1 = shardfit.all_reduce sum %0 over <@m, {x}> : !t
  %2 = shardfit.matmul tf32 %w, %x : (!t, !t) -> !t
  return %1, %2 : !t, !t
}
