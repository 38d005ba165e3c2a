// With no latency, only bytes decide. Each case lists every step that it takes.
// RUN: shardfit-opt %s --split-input-file --shardfit-propagate --shardfit-reshard=hardware=%S/Inputs/no-latency.json \
// RUN:   | FileCheck %s --implicit-check-not=shardfit.reshard --implicit-check-not=copy_start

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @agreement_moves_nothing
func.func @agreement_moves_nothing(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> !t {
  %0 = shardfit.constraint %a to <@m, [{x}, {}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @splitting_a_replica_is_local
// CHECK: shardfit.reshard %arg0 to <@m, [{x}, {}]> by slice
func.func @splitting_a_replica_is_local(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{x}, {}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @dropping_an_axis_gathers
// CHECK: shardfit.reshard %arg0 to <@m, [{}, {}]> by all_gather
func.func @dropping_an_axis_gathers(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{}, {}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @moving_an_axis_never_gathers
// CHECK: shardfit.reshard %arg0 to <@m, [{}, {x}]> by all_to_all
func.func @moving_an_axis_never_gathers(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{}, {x}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 2, y = 2>

// The shards stay whole and only change hands.
// CHECK-LABEL: func @swapping_equal_axes_permutes
// CHECK: shardfit.reshard %arg0 to <@m, [{y}, {x}]> by permute
func.func @swapping_equal_axes_permutes(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{y}, {x}]> : !t
  return %0 : !t
}

// -----

!t = tensor<5x1048576xf32>
shardfit.mesh @m = <x = 2, y = 2>

// Shards of two rows do not nest in shards of three, so no slice or gather leads from one to the other.
// CHECK-LABEL: func @uneven_shards_are_exchanged
// CHECK: shardfit.reshard %arg0 to <@m, [{x, y}, {}]> by exchange
func.func @uneven_shards_are_exchanged(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{x, y}, {}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @a_replica_can_become_a_partial_sum
// CHECK: shardfit.reshard %arg0 to <@m, [{}, {}], unreduced = sum {x}> by unreduce
// CHECK: shardfit.reshard {{.*}} by all_reduce
func.func @a_replica_can_become_a_partial_sum(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) {
  %0 = shardfit.reshard %a to <@m, [{}, {}], unreduced = sum {x}> : !t
  return %0 : !t
}

// -----

!t = tensor<256x8192xf32>
!r = tensor<256x256xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @a_sum_wanted_in_parts_is_scattered
// CHECK: %[[P:.*]] = stablehlo.dot_general {{.*}} unreduced = sum {x}>
// CHECK: shardfit.reshard %[[P]] to <@m, [{x}, {}]> by reduce_scatter
func.func @a_sum_wanted_in_parts_is_scattered(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>})
    -> (!r {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!t, !t) -> !r
  return %0 : !r
}

// -----

!t = tensor<256x8192xf32>
!r = tensor<256x256xf32>
shardfit.mesh @m = <x = 4>

// Addition is linear, so it can come before the reduction.
// CHECK-LABEL: func @partial_sums_are_reduced_once
// CHECK: %[[SUM:.*]] = stablehlo.add {{.*}} unreduced = sum {x}>
// CHECK: shardfit.reshard %[[SUM]] to <@m, [{}, {}]> by all_reduce
func.func @partial_sums_are_reduced_once(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>}, %b: !t)
    -> (!r {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!t, !t) -> !r
  %1 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [1] : (!t, !t) -> !r
  %2 = stablehlo.add %0, %1 : !r
  return %2 : !r
}

// -----

!t = tensor<256x8192xf32>
!r = tensor<256x256xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @a_nonlinear_op_needs_the_whole_sum
// CHECK: %[[SUM:.*]] = shardfit.reshard {{.*}} by reduce_scatter
// CHECK: stablehlo.tanh %[[SUM]]
func.func @a_nonlinear_op_needs_the_whole_sum(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>})
    -> (!r {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!t, !t) -> !r
  %1 = stablehlo.tanh %0 : !r
  return %1 : !r
}

// -----

!t = tensor<1024x1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @users_share_a_reshard
// CHECK: %[[A:.*]] = shardfit.reshard %arg0 {{.*}} by all_to_all
// CHECK: stablehlo.negate %[[A]]
// CHECK: stablehlo.abs %[[A]]
func.func @users_share_a_reshard(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> (!t, !t) {
  %0 = shardfit.constraint %a to <@m, [{}, {x}]> : !t
  %1 = stablehlo.negate %0 : !t
  %2 = shardfit.constraint %a to <@m, [{}, {x}]> : !t
  %3 = stablehlo.abs %2 : !t
  return %1, %3 : !t, !t
}

// -----

!t = tensor<1024xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @host_values_are_computed_on_the_device
// CHECK: %[[UP:.*]] = shardfit.copy_start %arg0 to device
// CHECK: %[[A:.*]] = shardfit.copy_done %[[UP]]
// CHECK: %[[N:.*]] = stablehlo.negate %[[A]]
// CHECK: %[[DOWN:.*]] = shardfit.copy_start %[[N]] to pinned_host
// CHECK: %[[R:.*]] = shardfit.copy_done %[[DOWN]]
// CHECK: return %[[R]]
func.func @host_values_are_computed_on_the_device(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}], pinned_host>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{x}], pinned_host>}) {
  %0 = stablehlo.negate %a : !t
  return %0 : !t
}

// -----

!t = tensor<1024xf32>
shardfit.mesh @m = <x = 4>

// The host link is the slow one, so only a shard crosses it.
// CHECK-LABEL: func @a_shard_is_uploaded_before_it_is_gathered
// CHECK: shardfit.copy_start %arg0 to device
// CHECK: shardfit.reshard {{.*}} by all_gather
func.func @a_shard_is_uploaded_before_it_is_gathered(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}], pinned_host>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{}]>}) {
  return %a : !t
}
