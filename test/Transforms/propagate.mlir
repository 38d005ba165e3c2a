// RUN: shardfit-opt %s --split-input-file --shardfit-propagate | FileCheck %s

shardfit.mesh @m = <x = 2, y = 2>

// CHECK-LABEL: func @forward_through_a_transpose
// CHECK-SAME: -> {{.*}}<@m, [{y}, {x}]>
func.func @forward_through_a_transpose(%a: tensor<8x4xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) -> tensor<4x8xf32> {
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<8x4xf32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// -----

shardfit.mesh @m = <x = 2, y = 2>

// Rows come from the left operand and columns from the right.
// CHECK-LABEL: func @backward_through_a_product
// CHECK-SAME: %arg0: {{.*}}<@m, [{x}, {}]>{{.*}} %arg1: {{.*}}<@m, [{}, {y}]>
func.func @backward_through_a_product(%a: tensor<8x8xf32>, %b: tensor<8x8xf32>)
    -> (tensor<8x8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

shardfit.mesh @m = <x = 2>

// CHECK-LABEL: func @a_constraint_spreads_both_ways
// CHECK-SAME: %arg0: {{.*}}<@m, [{x}]>{{.*}} -> {{.*}}<@m, [{x}]>
func.func @a_constraint_spreads_both_ways(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.negate %a : tensor<8xf32>
  %1 = shardfit.constraint %0 to <@m, [{x}]> : tensor<8xf32>
  %2 = stablehlo.negate %1 : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2>

// CHECK-LABEL: func @a_reshard_spreads_forward_only
// CHECK-SAME: %arg0: {{.*}}<@m, [{}]>{{.*}} -> {{.*}}<@m, [{x}]>
func.func @a_reshard_spreads_forward_only(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = shardfit.reshard %a to <@m, [{x}]> : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2, y = 2>

// CHECK-LABEL: func @only_open_dimensions_grow
// CHECK-SAME: %arg0: {{.*}}<@m, [{x}]>{{.*}} %arg1: {{.*}}<@m, [{x, y}]>{{.*}} ->
func.func @only_open_dimensions_grow(
    %closed: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>},
    %open: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x, ?}]>})
    -> (tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x, y}]>}) {
  %0 = stablehlo.add %closed, %open : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2, y = 2>

// The order of the operands does not matter.
// CHECK-LABEL: func @the_earlier_priority_wins
// CHECK-NEXT: stablehlo.add {{.*}}<@m, [{y}]>
// CHECK-NEXT: stablehlo.add {{.*}}<@m, [{y}]>
func.func @the_earlier_priority_wins(
    %late: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}p1]>},
    %early: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{y}p0]>}) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = stablehlo.add %late, %early : tensor<8xf32>
  %1 = stablehlo.add %early, %late : tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2, y = 2>

// CHECK-LABEL: func @a_replicated_axis_stays_out
// CHECK-SAME: %arg0: {{.*}}<@m, [{}, {y}]{{.*}} ->
func.func @a_replicated_axis_stays_out(
    %a: tensor<8x8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{?}, {?}], replicated = {x}>})
    -> (tensor<8x8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) {
  %0 = stablehlo.negate %a : tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

shardfit.mesh @m = <x = 4>

// Two rows take only half of the axis; the rest goes to the columns.
// CHECK-LABEL: func @a_reshape_splits_and_joins_an_axis
// CHECK-NEXT: stablehlo.reshape {{.*}}<@m, [{x:(1)2}, {x:(2)2}]>
// CHECK-NEXT: stablehlo.reshape {{.*}}<@m, [{x}]>
func.func @a_reshape_splits_and_joins_an_axis(%a: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<8xf32> {
  %0 = stablehlo.reshape %a : (tensor<8xf32>) -> tensor<2x4xf32>
  %1 = stablehlo.reshape %0 : (tensor<2x4xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2>

// CHECK-LABEL: func @a_loop_body_shards_what_enters_and_leaves
// CHECK-SAME: %arg0: {{.*}}<@m, [{x}]>{{.*}} -> {{.*}}<@m, [{x}]>
func.func @a_loop_body_shards_what_enters_and_leaves(%a: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %0 = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %a) -> tensor<8xf32> {
    %1 = stablehlo.negate %x : tensor<8xf32>
    %2 = shardfit.constraint %1 to <@m, [{x}]> : tensor<8xf32>
    scf.yield %2 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2>

// CHECK-LABEL: func @a_memory_kind_stops_at_compute
// CHECK-NEXT: shardfit.barrier {{.*}}<@m, [{x}], pinned_host>
// CHECK-NEXT: stablehlo.negate {{.*}}<@m, [{x}]>
func.func @a_memory_kind_stops_at_compute(%a: tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}], pinned_host>}) -> tensor<8xf32> {
  %0 = shardfit.barrier %a : tensor<8xf32>
  %1 = stablehlo.negate %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

shardfit.mesh @m = <x = 2>

// CHECK-LABEL: func @a_memory_kind_spreads_backward
// CHECK-NEXT: shardfit.barrier {{.*}}<@m, [{x}], pinned_host>
func.func @a_memory_kind_spreads_backward(%a: tensor<8xf32>)
    -> (tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}], pinned_host>}) {
  %0 = shardfit.barrier %a : tensor<8xf32>
  return %0 : tensor<8xf32>
}
