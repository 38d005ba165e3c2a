// %B is wanted both in slices and whole, so the sums behind it must be complete before the loop that reads it.
// RUN: shardfit run %s --target cpu --check --memory-budget 400KiB | FileCheck %s
// RUN: shardfit plan %s --target cpu --memory-budget 400KiB | FileCheck %s --check-prefix=PLAN
// CHECK: The results match
// PLAN: x sliced

!x = tensor<256x256xf32>
!v = tensor<256xf32>
func.func @main(%a: tensor<256x8xf32>, %b: tensor<8x256xf32>, %c: tensor<8x256xf32>, %g: tensor<8x256xf32>) -> (!v, !v) {
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %x = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<256x8xf32>, tensor<8x256xf32>) -> !x
  %y = stablehlo.dot_general %a, %c, contracting_dims = [1] x [0] : (tensor<256x8xf32>, tensor<8x256xf32>) -> !x
  %u = stablehlo.dot_general %a, %g, contracting_dims = [1] x [0] : (tensor<256x8xf32>, tensor<8x256xf32>) -> !x
  %e = stablehlo.tanh %x : !x
  %m = stablehlo.reduce(%e init: %z) applies stablehlo.add across dimensions = [1] : (!x, tensor<f32>) -> !v
  %B = stablehlo.broadcast_in_dim %m, dims = [0] : (!v) -> !x
  %d0 = stablehlo.subtract %e, %B : !x
  %d1 = stablehlo.multiply %d0, %y : !x
  %d = stablehlo.multiply %d1, %u : !x
  %T = stablehlo.transpose %B, dims = [1, 0] : (!x) -> !x
  %f = stablehlo.multiply %d, %T : !x
  %r = stablehlo.reduce(%f init: %z) applies stablehlo.add across dimensions = [1] : (!x, tensor<f32>) -> !v
  return %m, %r : !v, !v
}

