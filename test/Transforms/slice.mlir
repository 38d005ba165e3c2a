// RUN: shardfit-opt %s --split-input-file --shardfit-slice=largest=4096 | shardfit-opt --split-input-file | FileCheck %s

!x = tensor<64x4xf32>
!w = tensor<4x64xf32>
!wide = tensor<64x64xf32>
shardfit.mesh @m = <x = 1>

// 16 KiB need four slices of 4 KiB. Each fills its own rows of the result.
// CHECK-LABEL: func @a_large_value_never_exists_whole
// CHECK-NOT: tensor<64x64xf32>
// CHECK: shardfit.empty : tensor<64xf32>
// CHECK: %[[FOUR:.*]] = arith.constant 4 : index
// CHECK: scf.for {{.*}} to %[[FOUR]]
// CHECK: stablehlo.tanh {{.*}} : tensor<16x64xf32>
// CHECK: stablehlo.dynamic_update_slice
// CHECK-NOT: tensor<64x64xf32>
// CHECK: return
func.func @a_large_value_never_exists_whole(%x: !x, %w: !w) -> tensor<64xf32> attributes {shardfit.partitioned} {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !w) -> !wide
  %1 = stablehlo.tanh %0 : !wide
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [1] : (!wide, tensor<f32>) -> tensor<64xf32>
  return %2 : tensor<64xf32>
}

// -----

!x = tensor<64x4xbf16>
!wide = tensor<64x64xbf16>
shardfit.mesh @m = <x = 1>

// The sum starts from its initial value once, and rounds to bf16 once.
// CHECK-LABEL: func @slices_of_a_narrow_sum_add_up_in_f32
// CHECK: %[[START:.*]] = stablehlo.convert %arg1 : (tensor<bf16>) -> tensor<f32>
// CHECK: %[[SUM:.*]] = scf.for {{.*}} -> (tensor<f32>)
// CHECK-NOT: %arg1
// CHECK: stablehlo.add {{.*}} : tensor<f32>
// CHECK: stablehlo.convert %[[SUM]] : (tensor<f32>) -> tensor<bf16>
func.func @slices_of_a_narrow_sum_add_up_in_f32(%x: !x, %start: tensor<bf16>) -> tensor<bf16> attributes {shardfit.partitioned} {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!x, !x) -> !wide
  %1 = stablehlo.reduce(%0 init: %start) applies stablehlo.add across dimensions = [0, 1] : (!wide, tensor<bf16>) -> tensor<bf16>
  return %1 : tensor<bf16>
}

// -----

!x = tensor<64x4xf32>
!wide = tensor<64x64xf32>
shardfit.mesh @m = <x = 1>

// CHECK-LABEL: func @a_result_stays_whole
// CHECK-NEXT: stablehlo.dot_general {{.*}} -> tensor<64x64xf32>
// CHECK-NEXT: return
func.func @a_result_stays_whole(%x: !x) -> !wide attributes {shardfit.partitioned} {
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!x, !x) -> !wide
  return %0 : !wide
}
