// REQUIRES: jax
// RUN: %python %S/Inputs/run_exported.py %s %t | FileCheck %s --check-prefix=RESULT
// RUN: echo '{"base": "h100", "link_latency_seconds": 0, "kernel_latency_seconds": 0}' > %t.json
// RUN: %python %S/Inputs/run_exported.py %s %t --hardware %t.json | FileCheck %s --check-prefix=RESULT
// RUN: shardfit compile %s --emit stablehlo -o - | FileCheck %s --implicit-check-not=shardfit --implicit-check-not=scf. --implicit-check-not=arith.

// Uneven shards, with NaN in their padding, go through a product, a halo, a
// reshard, both kinds of loop and a branch.
// RESULT: 5 results agree on 6 devices
// CHECK: mhlo.num_partitions = 6
// CHECK-DAG: stablehlo.collective_permute
// CHECK-DAG: stablehlo.all_reduce
// CHECK-DAG: stablehlo.while
// CHECK-DAG: stablehlo.case
shardfit.mesh @m = <x = 2, y = 3>

func.func @main(%a: tensor<7x11xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>},
                %b: tensor<11x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{y}, {}]>},
                %c: tensor<12x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x, y}, {}]>})
    -> (tensor<7x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>},
        tensor<7x11xf32> {shardfit.sharding = #shardfit.sharding<@m, [{y}, {x}]>},
        tensor<12x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{y, x}, {}]>},
        tensor<12x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x, y}]>},
        tensor<11x6xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) {
  %product = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<7x11xf32>, tensor<11x6xf32>) -> tensor<7x6xf32>

  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %first = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %shifted:2 = stablehlo.while(%i = %first, %u = %a) : tensor<i32>, tensor<7x11xf32>
  cond {
    %again = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %left = stablehlo.pad %u, %zero, low = [1, -1], high = [-1, 1], interior = [0, 0] : (tensor<7x11xf32>, tensor<f32>) -> tensor<7x11xf32>
    %sum = stablehlo.add %u, %left : tensor<7x11xf32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %sum : tensor<i32>, tensor<7x11xf32>
  }

  %hundred = stablehlo.constant dense<100.0> : tensor<f32>
  %grown = stablehlo.while(%v = %c) : tensor<12x6xf32>
  cond {
    %most = stablehlo.reduce(%v init: %zero) applies stablehlo.maximum across dimensions = [0, 1] : (tensor<12x6xf32>, tensor<f32>) -> tensor<f32>
    %again = stablehlo.compare LT, %most, %hundred : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %twice = stablehlo.add %v, %v : tensor<12x6xf32>
    stablehlo.return %twice : tensor<12x6xf32>
  }

  %picked = "stablehlo.case"(%shifted#0) ({
    stablehlo.return %b : tensor<11x6xf32>
  }, {
    %reversed = stablehlo.reverse %b, dims = [0] : tensor<11x6xf32>
    stablehlo.return %reversed : tensor<11x6xf32>
  }) : (tensor<i32>) -> tensor<11x6xf32>
  return %product, %shifted#1, %grown, %c, %picked : tensor<7x6xf32>, tensor<7x11xf32>, tensor<12x6xf32>, tensor<12x6xf32>, tensor<11x6xf32>
}
