// RUN: shardfit run %s --target cpu --check --tolerance 0 | FileCheck %s
// CHECK: The results match the unpartitioned program

shardfit.mesh @m = <x = 4>

func.func @main(%a: tensor<2048xi32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>})
    -> (tensor<1xi32>, tensor<2048xbf16>, tensor<2xbf16>) {
  // A broadcast of a scalar can be made anew for each user, but not while that
  // scalar is a partial sum.
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %sum = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<2048xi32>, tensor<i32>) -> tensor<i32>
  %kept = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<i32>) -> tensor<1xi32>

  // Running sums in bf16 would stall, each shard's at another place.
  %small = stablehlo.convert %a : (tensor<2048xi32>) -> tensor<2048xbf16>
  %none = stablehlo.constant dense<0.0> : tensor<bf16>
  %running = "stablehlo.reduce_window"(%small, %none) <{padding = dense<[[2047, 0]]> : tensor<1x2xi64>, window_dimensions = array<i64: 2048>}> ({
  ^bb0(%p: tensor<bf16>, %q: tensor<bf16>):
    %r = stablehlo.add %p, %q : tensor<bf16>
    stablehlo.return %r : tensor<bf16>
  }) : (tensor<2048xbf16>, tensor<bf16>) -> tensor<2048xbf16>
  %empty = stablehlo.constant dense<0.0> : tensor<2xbf16>
  %segments = "stablehlo.scatter"(%empty, %a, %small) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%p: tensor<bf16>, %q: tensor<bf16>):
    %r = stablehlo.add %p, %q : tensor<bf16>
    stablehlo.return %r : tensor<bf16>
  }) : (tensor<2xbf16>, tensor<2048xi32>, tensor<2048xbf16>) -> tensor<2xbf16>
  return %kept, %running, %segments : tensor<1xi32>, tensor<2048xbf16>, tensor<2xbf16>
}
