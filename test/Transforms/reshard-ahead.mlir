// Choices that are right only in view of later ops. Each case lists every step that it takes.
// RUN: shardfit-opt %s --split-input-file --verify-diagnostics --shardfit-import --shardfit-propagate --shardfit-reshard \
// RUN:   | FileCheck %s --implicit-check-not=shardfit.reshard

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @one_move_serves_two_results
// CHECK: shardfit.reshard %arg0 to <@m, [{}, {x}]> by all_to_all
func.func @one_move_serves_two_results(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>},
                                       %b: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>}, !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>}) {
  %0 = stablehlo.add %a, %b : !t
  %1 = stablehlo.multiply %a, %b : !t
  return %0, %1 : !t, !t
}

// -----

!t = tensor<32x32x32xcomplex<f32>>
shardfit.mesh @m = <x = 2, y = 2>

// At this size two gathers would be quicker, but each device would hold it all.
// CHECK-LABEL: func @pencils_transpose_and_never_gather
// CHECK-COUNT-3: shardfit.reshard {{.*}} by {{all_to_all|exchange}}
func.func @pencils_transpose_and_never_gather(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}, {}]>}) -> !t {
  %0 = stablehlo.fft %a, type = FFT, length = [32, 32, 32] : (!t) -> !t
  %1 = stablehlo.fft %0, type = IFFT, length = [32, 32, 32] : (!t) -> !t
  return %1 : !t
}

// -----

shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @an_op_with_no_rule_runs_whole
// CHECK: shardfit.reshard %arg0 to <@m, [{}]> by all_gather
func.func @an_op_with_no_rule_runs_whole(%a: tensor<64xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<60xf32> {
  // expected-warning @below {{'shardfit.resize' has no sharding rule, so each device gathers 192 bytes of its operands}}
  %0 = shardfit.resize %a : tensor<64xf32> -> tensor<60xf32>
  return %0 : tensor<60xf32>
}

// -----

sdy.mesh @m = <["x"=4]>

// CHECK-LABEL: func @a_group_shares_one_sharding
// CHECK-SAME: %arg1: tensor<64xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}
// CHECK-NOT: shard_alike
func.func @a_group_shares_one_sharding(%a: tensor<64xf32> {sdy.sharding = #sdy.sharding<@m, [{"x"}]>}, %b: tensor<64xf32>)
    -> (tensor<64xf32>, tensor<64xf32>) {
  sdy.sharding_group %a group_id=0 : tensor<64xf32>
  sdy.sharding_group %b group_id=0 : tensor<64xf32>
  return %a, %b : tensor<64xf32>, tensor<64xf32>
}
