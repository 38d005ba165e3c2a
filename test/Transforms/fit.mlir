// RUN: shardfit-opt %s --split-input-file --shardfit-fuse --shardfit-fit | FileCheck %s

!t = tensor<1048576xf32>
shardfit.mesh @m = <x = 1>

// Written this way, both states would be on the device at once.
// CHECK-LABEL: func @each_state_leaves_before_the_next_arrives
// CHECK: copy_start {{.*}} to device
// CHECK-NOT: copy_start
// CHECK: shardfit.kernel
// CHECK-NOT: to device
// CHECK: copy_start {{.*}} to pinned_host
// CHECK: copy_start {{.*}} to device
// CHECK: shardfit.kernel
// CHECK: copy_start {{.*}} to pinned_host
func.func @each_state_leaves_before_the_next_arrives(
    %a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}], pinned_host>},
    %b: !t {shardfit.sharding = #shardfit.sharding<@m, [{}], pinned_host>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{}], pinned_host>},
        !t {shardfit.sharding = #shardfit.sharding<@m, [{}], pinned_host>}) attributes {shardfit.partitioned} {
  %up_a = shardfit.copy_start %a to device : !t
  %up_b = shardfit.copy_start %b to device : !t
  %0 = shardfit.copy_done %up_a : !t
  %1 = shardfit.copy_done %up_b : !t
  %2 = stablehlo.negate %0 : !t
  %3 = stablehlo.abs %1 : !t
  %down_a = shardfit.copy_start %2 to pinned_host : !t
  %down_b = shardfit.copy_start %3 to pinned_host : !t
  %4 = shardfit.copy_done %down_a : !t
  %5 = shardfit.copy_done %down_b : !t
  return %4, %5 : !t, !t
}

// -----

!t = tensor<1x512x512xf32>
!wide = tensor<1x512x4096xf32>
shardfit.mesh @m = <x = 1>

// Any earlier, the weight would be live beside the wide activation.
// CHECK-LABEL: func @an_upload_comes_just_before_its_use
// CHECK-COUNT-2: shardfit.matmul
// CHECK-NEXT: shardfit.copy_start %arg1 to device
// CHECK-NEXT: shardfit.copy_done
// CHECK-NEXT: shardfit.matmul
func.func @an_upload_comes_just_before_its_use(
    %a: !t, %w: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>}, %b: !wide)
    -> !t attributes {shardfit.partitioned} {
  %up = shardfit.copy_start %w to device : !t
  %0 = shardfit.copy_done %up : !t
  %1 = shardfit.matmul %a, %b : (!t, !wide) -> !wide
  %2 = shardfit.matmul %1, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %0 : (!t, !t) -> !t
  return %3 : !t
}

// -----

!shard = tensor<1x128x512xf32>
!t = tensor<1x512x512xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @one_gathered_weight_is_live_at_a_time
// CHECK-NEXT: shardfit.all_gather %arg1
// CHECK-NEXT: shardfit.matmul
// CHECK-NEXT: shardfit.all_gather %arg2
// CHECK-NEXT: shardfit.matmul
func.func @one_gathered_weight_is_live_at_a_time(%a: !shard, %v: !shard, %w: !shard)
    -> !shard attributes {shardfit.partitioned} {
  %0 = shardfit.all_gather %w over <@m, {x}> dim 1 : !shard -> !t
  %1 = shardfit.all_gather %v over <@m, {x}> dim 1 : !shard -> !t
  %2 = shardfit.matmul %a, %1 : (!shard, !t) -> !shard
  %3 = shardfit.matmul %2, %0 : (!shard, !t) -> !shard
  return %3 : !shard
}
