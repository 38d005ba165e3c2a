// RUN: shardfit-opt %s --split-input-file --shardfit-prefetch | shardfit-opt --split-input-file | FileCheck %s

!t = tensor<1x2048x2048xf32>
!stack = tensor<8x2048x2048xf32>
shardfit.mesh @m = <x = 1>

// The last round is peeled off, so that there are still eight uploads.
// CHECK-LABEL: func @a_round_uploads_for_the_next
// CHECK: %[[FIRST:.*]] = shardfit.upload_rows %arg1 at %c0
// CHECK: %[[LOOP:.*]]:2 = scf.for %[[N:arg[0-9]+]] = %c0 to %c7 step %c1 iter_args(%[[X:.*]] = %arg0, %[[W:.*]] = %[[FIRST]])
// CHECK-NEXT: %[[Y:.*]] = shardfit.matmul %[[X]], %[[W]]
// CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[N]], %c1
// CHECK-NEXT: %[[AHEAD:.*]] = shardfit.upload_rows %arg1 at %[[NEXT]]
// CHECK-NEXT: scf.yield %[[Y]], %[[AHEAD]]
// CHECK-NEXT: }
// CHECK-NEXT: shardfit.matmul %[[LOOP]]#0, %[[LOOP]]#1
// CHECK-NEXT: return
func.func @a_round_uploads_for_the_next(
    %x: !t, %stack: !stack {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>})
    -> !t attributes {shardfit.partitioned} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %0 = scf.for %n = %c0 to %c8 step %c1 iter_args(%state = %x) -> !t {
    %w = shardfit.upload_rows %stack at %n : !stack -> !t
    %1 = shardfit.matmul %state, %w : (!t, !t) -> !t
    scf.yield %1 : !t
  }
  return %0 : !t
}

// -----

!t = tensor<1x2048x2048xf32>
!shard = tensor<1x1024x2048xf32>
!stack = tensor<8x1024x2048xf32>
shardfit.mesh @m = <x = 2>

// The state's gather depends on the round before, so only the weight's moves.
// CHECK-LABEL: func @only_what_the_counter_names_is_gathered_early
// CHECK: %[[FIRST:.*]] = shardfit.all_gather
// CHECK: scf.for {{.*}} iter_args(%[[X:.*]] = %arg0, %[[W:.*]] = %[[FIRST]])
// CHECK-NEXT: %[[WHOLE:.*]] = shardfit.all_gather %[[X]]
// CHECK-NEXT: shardfit.matmul %[[WHOLE]], %[[W]]
func.func @only_what_the_counter_names_is_gathered_early(%x: !shard, %stack: !stack, %y: !shard)
    -> !shard attributes {shardfit.partitioned} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %0 = scf.for %n = %c0 to %c8 step %c1 iter_args(%state = %x) -> !shard {
    %row = shardfit.local_slice %stack dim 0 block %n : !stack -> !shard
    %w = shardfit.all_gather %row over <@m, {x}> dim 1 : !shard -> !t
    %whole = shardfit.all_gather %state over <@m, {x}> dim 1 : !shard -> !t
    %1 = shardfit.matmul %whole, %w : (!t, !t) -> !t
    %2 = shardfit.matmul %y, %1 : (!shard, !t) -> !shard
    scf.yield %2 : !shard
  }
  return %0 : !shard
}

// -----

!t = tensor<1x2048x2048xf32>
!stack = tensor<8x2048x2048xf32>
shardfit.mesh @m = <x = 1>

// It may run no round at all, and then no row may be read.
// CHECK-LABEL: func @a_loop_of_unknown_length_is_left_alone
// CHECK-NOT: upload_rows
// CHECK: scf.for
// CHECK-NEXT: shardfit.upload_rows
// CHECK-NEXT: shardfit.matmul
// CHECK-NEXT: scf.yield
func.func @a_loop_of_unknown_length_is_left_alone(
    %x: !t, %stack: !stack {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>}, %count: tensor<i32>)
    -> !t attributes {shardfit.partitioned} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = shardfit.read_back %count : tensor<i32>
  %0 = scf.for %n = %c0 to %end step %c1 iter_args(%state = %x) -> !t {
    %w = shardfit.upload_rows %stack at %n : !stack -> !t
    %1 = shardfit.matmul %state, %w : (!t, !t) -> !t
    scf.yield %1 : !t
  }
  return %0 : !t
}
