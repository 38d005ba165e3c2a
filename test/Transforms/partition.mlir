// RUN: shardfit-opt %s --split-input-file --shardfit-propagate \
// RUN:   --shardfit-reshard=hardware=%S/Inputs/no-latency.json --shardfit-partition | FileCheck %s

shardfit.mesh @m = <x = 4>

// Ten elements make four shards of three.
// CHECK-LABEL: func @shards_round_up
// CHECK-SAME: (%arg0: tensor<3xf32> {{.*}}shardfit.whole_type = tensor<10xf32>
// CHECK-SAME: attributes {shardfit.partitioned}
// CHECK-NEXT: stablehlo.negate %arg0 : tensor<3xf32>
func.func @shards_round_up(%a: tensor<10xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<10xf32> {
  %0 = stablehlo.negate %a : tensor<10xf32>
  return %0 : tensor<10xf32>
}

// -----

!t = tensor<1024x512xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @each_device_slices_its_own_block
// CHECK-NEXT: %[[I:.*]] = shardfit.axis_index <@m, {x}>
// CHECK-NEXT: shardfit.local_slice %arg0 dim 1 block %[[I]] : tensor<1024x512xf32> -> tensor<1024x128xf32>
func.func @each_device_slices_its_own_block(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{}, {x}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x512xf32>
shardfit.mesh @m = <x = 4, y = 2>

// CHECK-LABEL: func @all_gather
// CHECK-NEXT: shardfit.all_gather %arg0 over <@m, {x}> dim 0 : tensor<256x256xf32> -> tensor<1024x256xf32>
func.func @all_gather(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{}, {y}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x512xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @all_to_all
// CHECK-NEXT: shardfit.all_to_all %arg0 over <@m, {x}> split 1 join 0 : tensor<256x512xf32> -> tensor<1024x128xf32>
func.func @all_to_all(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{}, {x}]> : !t
  return %0 : !t
}

// -----

!t = tensor<1024x512xf32>
shardfit.mesh @m = <x = 2, y = 2>

// CHECK-LABEL: func @permute
// CHECK-NEXT: shardfit.permute %arg0 over <@m, {x, y}> to <@m, {y, x}> : tensor<512x256xf32>
func.func @permute(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}, {y}]>}) -> !t {
  %0 = shardfit.reshard %a to <@m, [{y}, {x}]> : !t
  return %0 : !t
}

// -----

!t = tensor<256x8192xf32>
!r = tensor<256x256xf32>
shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @reduce_scatter
// CHECK-NEXT: %[[P:.*]] = stablehlo.dot_general {{.*}} (tensor<256x2048xf32>, tensor<256x2048xf32>)
// CHECK-NEXT: shardfit.reduce_scatter sum %[[P]] over <@m, {x}> dim 0 : tensor<256x256xf32> -> tensor<64x256xf32>
func.func @reduce_scatter(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>})
    -> (!r {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}]>}) {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!t, !t) -> !r
  return %0 : !r
}

// -----

shardfit.mesh @m = <x = 4>

// CHECK-LABEL: func @even_shards_are_reduced_with_no_mask
// CHECK-NOT: shardfit.mask
// CHECK: %[[P:.*]] = stablehlo.reduce(%arg0
// CHECK-NEXT: shardfit.all_reduce sum %[[P]] over <@m, {x}>
func.func @even_shards_are_reduced_with_no_mask(%a: tensor<4096xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<4096xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

shardfit.mesh @m = <x = 4>

// The last shard ends in padding, which must not win.
// CHECK-LABEL: func @padding_is_masked_before_a_reduction
// CHECK: %[[LEAST:.*]] = shardfit.identity max
// CHECK: %[[VALID:.*]] = shardfit.mask %arg0 dim 0 {{.*}} else %[[LEAST]] : tensor<1025xf32>
// CHECK: stablehlo.reduce(%[[VALID]]
// CHECK: shardfit.all_reduce max
func.func @padding_is_masked_before_a_reduction(%a: tensor<4097xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> tensor<f32> {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %least) applies stablehlo.maximum across dimensions = [0]
      : (tensor<4097xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

!t = tensor<4097xf32>
shardfit.mesh @m = <x = 4>

// Zero times a NaN in the other side's padding would still be a NaN.
// CHECK-LABEL: func @both_sides_of_a_contraction_are_masked
// CHECK: %[[A:.*]] = shardfit.mask %arg0
// CHECK: %[[B:.*]] = shardfit.mask %arg1
// CHECK: stablehlo.dot_general %[[A]], %[[B]]
func.func @both_sides_of_a_contraction_are_masked(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}, %b: !t) -> tensor<f32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0] : (!t, !t) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

!t = tensor<4194304xf32>
shardfit.mesh @m = <x = 4>

// A window of three needs one more element on either side.
// CHECK-LABEL: func @a_window_fetches_only_its_halo
// CHECK-NOT: all_gather
// CHECK-DAG: shardfit.exchange %arg0 {{.*}} offsets [-1] {{.*}} -> tensor<1xf32>
// CHECK-DAG: shardfit.exchange %arg0 {{.*}} offsets [1048576] {{.*}} -> tensor<1xf32>
// CHECK-NOT: all_gather
// CHECK: stablehlo.reduce_window
func.func @a_window_fetches_only_its_halo(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{x}]>}) -> !t {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.reduce_window"(%a, %zero) <{window_dimensions = array<i64: 3>, padding = dense<1> : tensor<1x2xi64>}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %sum = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (!t, tensor<f32>) -> !t
  return %0 : !t
}
