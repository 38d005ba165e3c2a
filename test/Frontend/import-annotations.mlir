// RUN: shardfit-opt %s --split-input-file --shardfit-import | FileCheck %s --implicit-check-not=sdy. --implicit-check-not=mhlo.

// CHECK: shardfit.mesh @mesh = <x = 2, y = 2>
sdy.mesh @mesh = <["x"=2, "y"=2]>
// CHECK: shardfit.mesh @backward = <z = 4, device_ids = [3, 2, 1, 0]>
sdy.mesh @backward = <["z"=4], device_ids=[3, 2, 1, 0]>

// CHECK-LABEL: func @signature_shardings
// CHECK-SAME: {shardfit.sharding = #shardfit.sharding<@mesh, [{x, ?}p1], replicated = {y}>}
// CHECK-SAME: -> {{.*}}{shardfit.sharding = #shardfit.sharding<@backward, [{z:(2)2}]>}
func.func @signature_shardings(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", ?}p1], replicated={"y"}>})
    -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@backward, [{"z":(2)2}]>}) {
  return %a : tensor<8xf32>
}

// -----

sdy.mesh @mesh = <["x"=2]>

// CHECK-LABEL: func @constraints_and_reshards
// CHECK-NEXT: %[[C:.*]] = shardfit.constraint %arg0 to <@mesh, [{x}]>
// CHECK-NEXT: shardfit.reshard %[[C]] to <@mesh, [{}]>
func.func @constraints_and_reshards(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.sharding_constraint %a <@mesh, [{"x"}]> : tensor<8xf32>
  %1 = sdy.reshard %0 <@mesh, [{}]> : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

sdy.mesh @mesh = <["x"=2]>

// CHECK-LABEL: func @a_sharding_on_an_op_constrains_its_result
// CHECK-NEXT: %[[N:.*]] = stablehlo.negate
// CHECK-NEXT: %[[C:.*]] = shardfit.constraint %[[N]] to <@mesh, [{x}]>
// CHECK-NEXT: return %[[C]]
func.func @a_sharding_on_an_op_constrains_its_result(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.negate %a {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>} : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

sdy.mesh @mesh = <["x"=2]>

// A kind with no layout leaves the layout open.
// CHECK-LABEL: func @memory_kinds_join_the_sharding
// CHECK-SAME: #shardfit.sharding<@mesh, [{x}], pinned_host>
// CHECK-SAME: -> {{.*}}#shardfit.sharding<@mesh, [{?}], unpinned_host>
func.func @memory_kinds_join_the_sharding(
    %a: tensor<8xf32> {mhlo.memory_kind = "pinned_host", sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>})
    -> (tensor<8xf32> {mhlo.memory_kind = "unpinned_host"}) {
  return %a : tensor<8xf32>
}

// -----

// CHECK-LABEL: func @device_placement
// CHECK-NEXT: %[[H:.*]] = shardfit.with_memory_kind %arg0 to pinned_host
// CHECK-NEXT: return %[[H]]
func.func @device_placement(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.custom_call @annotate_device_placement(%a)
      {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}}
      : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// CHECK-LABEL: func @donation
// CHECK-SAME: (%arg0: tensor<8xf32> {shardfit.donated_to = 1 :
func.func @donation(%a: tensor<8xf32> {tf.aliasing_output = 1 : i32}) -> (tensor<8xf32>, tensor<8xf32>) {
  return %a, %a : tensor<8xf32>, tensor<8xf32>
}

// -----

// Result 0 is taken and result 1 has another type, so the first donor gets
// result 2. None is left for the second.
// CHECK-LABEL: func @a_donor_gets_a_free_result_of_its_type
// CHECK-SAME: (%arg0: tensor<8xf32> {shardfit.donated_to = 2 : i64}, %arg1: tensor<8xf32>, %arg2:
func.func @a_donor_gets_a_free_result_of_its_type(
    %a: tensor<8xf32> {jax.buffer_donor = true}, %b: tensor<8xf32> {jax.buffer_donor = true},
    %c: tensor<8xf32> {tf.aliasing_output = 0 : i32}, %i: tensor<8xi32>)
    -> (tensor<8xf32>, tensor<8xi32>, tensor<8xf32>) {
  return %c, %i, %a : tensor<8xf32>, tensor<8xi32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: func @names_are_kept
// CHECK-SAME: {shardfit.name = "weights"}) -> (tensor<8xf32> {shardfit.name = "result[0]"})
func.func @names_are_kept(%a: tensor<8xf32> loc("weights")) -> (tensor<8xf32> {jax.result_info = "result[0]"}) {
  return %a : tensor<8xf32>
}
