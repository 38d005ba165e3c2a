// Shards that are padded, strided, replicated, and wholly padding.
shardfit.mesh @m = <x = 2, y = 2>

func.func @main(%a: tensor<5x7xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>},
                %b: tensor<3x4096xi16> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>},
                %c: tensor<3xi1> {shardfit.sharding = #shardfit.sharding<@m, [{y, x}]>})
    -> (tensor<5x7xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x, y}]>},
        tensor<3x4096xi16> {shardfit.sharding = #shardfit.sharding<@m, [{y}, {}]>},
        tensor<3xi1>, tensor<f32>) {
  %0 = stablehlo.add %a, %a : tensor<5x7xf32>
  %1 = stablehlo.negate %b : tensor<3x4096xi16>
  %2 = stablehlo.not %c : tensor<3xi1>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %3 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [0, 1] : (tensor<5x7xf32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %2, %3 : tensor<5x7xf32>, tensor<3x4096xi16>, tensor<3xi1>, tensor<f32>
}
