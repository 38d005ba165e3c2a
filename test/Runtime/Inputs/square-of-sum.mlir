// One collective, with a kernel that waits for it.
shardfit.mesh @m = <x = 2>

func.func @main(%a: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<8xf32>, tensor<f32>) -> tensor<f32>
  %1 = stablehlo.multiply %0, %0 : tensor<f32>
  return %1 : tensor<f32>
}
