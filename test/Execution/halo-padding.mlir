// The stand-in's fresh memory holds NaN, which would survive a product with zero.
// REQUIRES: stand-in
// RUN: %stand-in shardfit run %s --target cuda --check --hardware %tests/Transforms/Inputs/no-latency.json | FileCheck %s
// CHECK: The results match the unpartitioned program

shardfit.mesh @m = <x = 3, y = 2>

// Eleven features over two devices are padded, in the halos too.
func.func @main(%a: tensor<7x60x11xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}, {y}]>},
                %w: tensor<2x11x3xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {y}, {}]>}) -> tensor<7x60x2xf32> {
  %0 = stablehlo.convolution(%a, %w) dim_numbers = [b, 0, f]x[o, i, 0]->[b, 0, f], window = {pad = [[1, 1]]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<7x60x11xf32>, tensor<2x11x3xf32>) -> tensor<7x60x2xf32>
  return %0 : tensor<7x60x2xf32>
}
