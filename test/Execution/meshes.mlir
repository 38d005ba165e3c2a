// RUN: split-file %s %t
// RUN: shardfit run %t/two.mlir --target cpu --check 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: shardfit run %t/coprime.mlir --target cpu --check 2>&1 | FileCheck %s --check-prefixes=OTHER,CHECK
// RUN: shardfit run %t/sub-axes.mlir --target cpu --check 2>&1 | FileCheck %s --check-prefixes=OTHER,CHECK
// RUN: shardfit run %t/rotating-loop.mlir --target cpu --check 2>&1 | FileCheck %s

// OTHER: warning: the axes of {{.*}} its shards keep their shapes, but may lie on other devices
// CHECK: The results match the unpartitioned program

//--- two.mlir
shardfit.mesh @a = <x = 2, y = 4>
shardfit.mesh @b = <p = 4, q = 2>
func.func @main(%a: tensor<9x10xi32> {shardfit.sharding = #shardfit.sharding<@a, [{x}, {y}]>})
    -> (tensor<9x10xi32> {shardfit.sharding = #shardfit.sharding<@b, [{q}, {p}]>}) {
  return %a : tensor<9x10xi32>
}

//--- coprime.mlir
shardfit.mesh @a = <x = 2, y = 3>
shardfit.mesh @b = <p = 3, q = 2>
func.func @main(%a: tensor<9x10xi32> {shardfit.sharding = #shardfit.sharding<@a, [{x}, {y}]>})
    -> (tensor<9x10xi32> {shardfit.sharding = #shardfit.sharding<@b, [{p}, {q}]>}) {
  return %a : tensor<9x10xi32>
}

//--- sub-axes.mlir
shardfit.mesh @m = <x = 6>
func.func @main(%a: tensor<9x10xi32> {shardfit.sharding = #shardfit.sharding<@m, [{x:(1)3}, {}]>}) -> tensor<9x10xi32> {
  %0 = shardfit.constraint %a to <@m, [{}, {x:(2)3}]> : tensor<9x10xi32>
  return %0 : tensor<9x10xi32>
}

//--- rotating-loop.mlir
// The loop hands a later carried value on in an earlier place.
shardfit.mesh @m = <x = 2>
func.func @main(%a: tensor<9xi32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}, %b: tensor<9xi32>) -> tensor<9xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %0:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%p = %a, %q = %b) -> (tensor<9xi32>, tensor<9xi32>) {
    %sum = stablehlo.add %p, %q : tensor<9xi32>
    scf.yield %q, %sum : tensor<9xi32>, tensor<9xi32>
  }
  return %0#1 : tensor<9xi32>
}
