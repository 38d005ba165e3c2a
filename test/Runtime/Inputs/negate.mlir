// No collective, so separate processes can run it on a stand-in each. The tests
// replace SIZE.
shardfit.mesh @m = <x = 4>

func.func @main(%a: tensor<SIZExi32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<SIZExi32> {
  %0 = stablehlo.negate %a : tensor<SIZExi32>
  return %0 : tensor<SIZExi32>
}
