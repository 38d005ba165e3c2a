// Two stacks and a table of 128 KiB a device stay on the host.
// REQUIRES: stand-in
// RUN: shardfit plan %s --memory-budget 32KiB | FileCheck %s --check-prefix=PLAN
// RUN: shardfit run %s --target cpu --check | FileCheck %s
// RUN: %stand-in shardfit run %s --target cuda --check | FileCheck %s

// PLAN: 32 x download 128 KiB
// PLAN: 32 x upload 128 KiB
// CHECK: The results match the unpartitioned program

!stack = tensor<32x2048xi32>
!row = tensor<1x2048xi32>
!i = tensor<i32>
#host = #shardfit.sharding<@m, [{}, {x}], pinned_host>
shardfit.mesh @m = <x = 2>

func.func @main(%layers: !stack {shardfit.sharding = #host}, %table: !stack {shardfit.sharding = #host}, %ids: tensor<2xi32>)
    -> (!stack {shardfit.sharding = #host}, tensor<2x2048xi32>) {
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %count = stablehlo.constant dense<32> : !i
  %empty = stablehlo.constant dense<7> : !stack
  %0:2 = stablehlo.while(%n = %zero, %saved = %empty) : !i, !stack
  cond {
    %again = stablehlo.compare LT, %n, %count : (!i, !i) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    // Backward, and starting one past the end, which must clamp.
    %back = stablehlo.subtract %count, %n : !i
    %layer = stablehlo.dynamic_slice %layers, %back, %zero, sizes = [1, 2048] : (!stack, !i, !i) -> !row
    %square = stablehlo.multiply %layer, %layer : !row
    %away = shardfit.with_memory_kind %square to pinned_host : !row
    %next = stablehlo.add %n, %one : !i
    %more = stablehlo.dynamic_update_slice %saved, %away, %next, %zero : (!stack, !row, !i, !i) -> !stack
    stablehlo.return %next, %more : !i, !stack
  }
  %rows = "stablehlo.gather"(%table, %ids) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 2048>}> : (!stack, tensor<2xi32>) -> tensor<2x2048xi32>
  return %0#1, %rows : !stack, tensor<2x2048xi32>
}
