// RUN: shardfit-opt %s --split-input-file --shardfit-combine | shardfit-opt --split-input-file | FileCheck %s

!a = tensor<8xf32>
!b = tensor<2x3xf32>
shardfit.mesh @m = <x = 8>

// CHECK-LABEL: func @small_sums_share_a_call
// CHECK: %[[JOINED:.*]] = stablehlo.concatenate
// CHECK-NEXT: %[[SUM:.*]] = shardfit.all_reduce sum %[[JOINED]] over <@m, {x}> : tensor<1x14xf32>
// CHECK-NEXT: stablehlo.slice %[[SUM]] [0:1, 0:8]
// CHECK: stablehlo.slice %[[SUM]] [0:1, 8:14]
// CHECK-NOT: shardfit.all_reduce
func.func @small_sums_share_a_call(%a: !a, %b: !b) -> (!a, !b) attributes {shardfit.partitioned} {
  %0 = shardfit.all_reduce sum %a over <@m, {x}> : !a
  %1 = shardfit.all_reduce sum %b over <@m, {x}> : !b
  return %0, %1 : !a, !b
}

// -----

shardfit.mesh @m = <x = 8>

// Each device's pieces make one row.
// CHECK-LABEL: func @gathers_and_scatters_join_by_rows
// CHECK-DAG: shardfit.all_gather {{.*}} : tensor<1x5xf32> -> tensor<8x5xf32>
// CHECK-DAG: shardfit.reduce_scatter {{.*}} : tensor<8x5xf32> -> tensor<1x5xf32>
func.func @gathers_and_scatters_join_by_rows(%a: tensor<2xf32>, %b: tensor<3xf32>)
    -> (tensor<2xf32>, tensor<3xf32>) attributes {shardfit.partitioned} {
  %0 = shardfit.all_gather %a over <@m, {x}> dim 0 : tensor<2xf32> -> tensor<16xf32>
  %1 = shardfit.all_gather %b over <@m, {x}> dim 0 : tensor<3xf32> -> tensor<24xf32>
  %2 = shardfit.reduce_scatter sum %0 over <@m, {x}> dim 0 : tensor<16xf32> -> tensor<2xf32>
  %3 = shardfit.reduce_scatter sum %1 over <@m, {x}> dim 0 : tensor<24xf32> -> tensor<3xf32>
  return %2, %3 : tensor<2xf32>, tensor<3xf32>
}

// -----

!t = tensor<8xi32>
!f = tensor<8xf32>
!large = tensor<16777216xf32>
shardfit.mesh @m = <x = 8, y = 8>

// Against the first: one needs it, and the others differ in reduction, group or type, or are large.
// CHECK-LABEL: func @others_stay_apart
// CHECK-COUNT-6: shardfit.all_reduce
func.func @others_stay_apart(%a: !t, %f: !f, %large: !large) -> (!t, !t, !t, !f, !large) attributes {shardfit.partitioned} {
  %0 = shardfit.all_reduce sum %a over <@m, {x}> : !t
  %1 = shardfit.all_reduce max %a over <@m, {x}> : !t
  %2 = shardfit.all_reduce sum %a over <@m, {y}> : !t
  %3 = shardfit.all_reduce sum %f over <@m, {x}> : !f
  %4 = shardfit.all_reduce sum %large over <@m, {x}> : !large
  %5 = shardfit.all_reduce sum %0 over <@m, {x}> : !t
  return %5, %1, %2, %3, %4 : !t, !t, !t, !f, !large
}
