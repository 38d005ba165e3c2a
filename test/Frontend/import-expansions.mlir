// RUN: shardfit-opt %s --split-input-file --shardfit-import | FileCheck %s --implicit-check-not=chlo.

// CHECK-LABEL: func @square_is_a_product
// CHECK-NEXT: stablehlo.multiply %arg0, %arg0
func.func @square_is_a_product(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = chlo.square %a : tensor<8xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// CHECK-LABEL: func @erf_inv_is_computed_in_f32
// CHECK: stablehlo.log_plus_one %{{.*}} : tensor<8xf32>
// CHECK: stablehlo.convert %{{.*}} -> tensor<8xbf16>
func.func @erf_inv_is_computed_in_f32(%a: tensor<8xbf16>) -> tensor<8xbf16> {
  %0 = chlo.erf_inv %a : tensor<8xbf16> -> tensor<8xbf16>
  return %0 : tensor<8xbf16>
}

// -----

// CHECK-LABEL: func @top_k_sorts_and_slices
// CHECK: %[[AT:.*]] = stablehlo.iota dim = 0
// CHECK: %[[SORTED:.*]]:2 = "stablehlo.sort"(%arg0, %[[AT]])
// CHECK: stablehlo.compare GT, {{.*}} TOTALORDER
// CHECK-DAG: stablehlo.slice %[[SORTED]]#0 [0:3]
// CHECK-DAG: stablehlo.slice %[[SORTED]]#1 [0:3]
func.func @top_k_sorts_and_slices(%a: tensor<8xf32>) -> (tensor<3xf32>, tensor<3xi32>) {
  %0:2 = chlo.top_k(%a, k = 3) : tensor<8xf32> -> (tensor<3xf32>, tensor<3xi32>)
  return %0#0, %0#1 : tensor<3xf32>, tensor<3xi32>
}

// -----

// With no ties left, any algorithm gives the stable order.
// CHECK-LABEL: func @a_stable_sort_breaks_ties_by_position
// CHECK: %[[AT:.*]] = stablehlo.iota dim = 0
// CHECK: %[[SORTED:.*]]:2 = "stablehlo.sort"(%arg0, %[[AT]])
// CHECK: return %[[SORTED]]#0
func.func @a_stable_sort_breaks_ties_by_position(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "stablehlo.sort"(%a) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %less = stablehlo.compare LT, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// One window finds each choice and another collects them, so nothing is written twice.
// CHECK-LABEL: func @pooling_gradient_is_two_windows
// CHECK-COUNT-2: stablehlo.reduce_window
// CHECK-NOT: select_and_scatter
func.func @pooling_gradient_is_two_windows(%a: tensor<8xf32>, %g: tensor<4xf32>, %z: tensor<f32>) -> tensor<8xf32> {
  %0 = "stablehlo.select_and_scatter"(%a, %g, %z)
      <{window_dimensions = array<i64: 2>, window_strides = array<i64: 2>}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %keeps = stablehlo.compare GE, %x, %y : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %keeps : tensor<i1>
  }, {
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %sum = stablehlo.add %x, %y : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<8xf32>, tensor<4xf32>, tensor<f32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// Otherwise each mesh would round differently.
// CHECK-LABEL: func @narrow_floats_are_summed_in_f32
// CHECK: %[[SUM:.*]] = stablehlo.reduce{{.*}} -> tensor<f32>
// CHECK-NEXT: stablehlo.convert %[[SUM]] : (tensor<f32>) -> tensor<bf16>
func.func @narrow_floats_are_summed_in_f32(%a: tensor<8xbf16>, %z: tensor<bf16>) -> tensor<bf16> {
  %0 = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [0]
      : (tensor<8xbf16>, tensor<bf16>) -> tensor<bf16>
  return %0 : tensor<bf16>
}
