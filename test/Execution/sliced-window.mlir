// The window is longer than the output, as in the gradient of a weight. A slice of it has a halo, which must not be
// fetched from another device.
// RUN: shardfit run %s --target cpu --outputs %t.npz
// RUN: shardfit-opt %s --shardfit-import --shardfit-propagate --shardfit-reshard --shardfit-partition \
// RUN:   --shardfit-slice=largest=64 | shardfit run - --target cpu --expect %t.npz | FileCheck %s
// CHECK: The results match

!t = tensor<1x1x64xf32>
shardfit.mesh @m = <x = 2>

func.func @main(%a: !t, %b: !t) -> tensor<1x1x3xf32> {
  %window = stablehlo.tanh %b : !t
  %0 = stablehlo.convolution(%a, %window) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {pad = [[1, 1]]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!t, !t) -> tensor<1x1x3xf32>
  return %0 : tensor<1x1x3xf32>
}
