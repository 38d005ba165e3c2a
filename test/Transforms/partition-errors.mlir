// RUN: shardfit-opt %s --shardfit-propagate --shardfit-partition --verify-diagnostics

shardfit.mesh @m = <x = 2>

// One operand is split by rows and the other by columns.
func.func @shardings_must_agree(
    %a: tensor<8x8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>},
    %b: tensor<8x8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>}) -> tensor<8x8xf32> {
  // expected-error @below {{the shardings around 'stablehlo.add' do not agree; run --shardfit-reshard first}}
  %0 = stablehlo.add %a, %b : tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
