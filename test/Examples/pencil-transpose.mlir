// RUN: shardfit plan %s --gathers error --json - | FileCheck %s
// RUN: %python -B %S/Inputs/check_pencils.py %s --target cpu
// RUN: %if stand-in %{ %stand-in %python -B %S/Inputs/check_pencils.py %s --target cuda %}

// No axis divides its dimension, and [1, 2, 0] is not its own inverse. The
// reversal in the middle keeps the two transposes from cancelling.

// The host receives the whole array: 7 * 11 * 13 elements of four bytes.
// CHECK: "peak_host_bytes": 4004
// CHECK: "host_copy_bytes": 4004

shardfit.mesh @m = <x = 2, y = 3>

func.func @main(%u: tensor<7x11x13xi32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}, {y}]>})
    -> (tensor<7x11x13xi32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>}) {
  %turned = stablehlo.transpose %u, dims = [1, 2, 0] : (tensor<7x11x13xi32>) -> tensor<11x13x7xi32>
  %pencil = shardfit.constraint %turned to <@m, [{}, {x}, {y}]> : tensor<11x13x7xi32>
  %reversed = stablehlo.reverse %pencil, dims = [0] : tensor<11x13x7xi32>
  %back = stablehlo.transpose %reversed, dims = [2, 0, 1] : (tensor<11x13x7xi32>) -> tensor<7x11x13xi32>
  return %back : tensor<7x11x13xi32>
}
