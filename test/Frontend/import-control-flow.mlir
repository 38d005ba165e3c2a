// RUN: shardfit-opt %s --split-input-file --shardfit-import | FileCheck %s

// The counter takes 1, 4 and 7 on the host and ends at 10, so nothing is read back.
// CHECK-LABEL: func @a_counted_loop_counts_on_the_host
// CHECK-DAG: %[[LAST:.*]] = stablehlo.constant dense<10>
// CHECK-DAG: %[[BEGIN:.*]] = arith.constant 1 : index
// CHECK-DAG: %[[END:.*]] = arith.constant 9 : index
// CHECK-DAG: %[[STEP:.*]] = arith.constant 3 : index
// CHECK: %[[SUM:.*]] = scf.for %[[I:.*]] = %[[BEGIN]] to %[[END]] step %[[STEP]]
// CHECK-NEXT: shardfit.from_host %[[I]] : tensor<i32>
// CHECK-NOT: read_back
// CHECK: return %[[LAST]], %[[SUM]]
func.func @a_counted_loop_counts_on_the_host(%a: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %begin = stablehlo.constant dense<1> : tensor<i32>
  %end = stablehlo.constant dense<9> : tensor<i32>
  %step = stablehlo.constant dense<3> : tensor<i32>
  %0:2 = stablehlo.while(%i = %begin, %sum = %a) : tensor<i32>, tensor<i32>
  cond {
    %go = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    %more = stablehlo.add %sum, %i : tensor<i32>
    stablehlo.return %next, %more : tensor<i32>, tensor<i32>
  }
  return %0#0, %0#1 : tensor<i32>, tensor<i32>
}

// -----

// The limit never changes, so it is used from outside rather than carried.
// CHECK-LABEL: func @an_open_loop_reads_its_condition_back
// CHECK: scf.while (%[[X:[^ ]*]] = %arg0) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT: %[[GO:.*]] = stablehlo.compare LT, %[[X]], %arg1
// CHECK-NEXT: shardfit.read_back %[[GO]]
// CHECK: scf.condition
func.func @an_open_loop_reads_its_condition_back(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0:2 = stablehlo.while(%x = %a, %limit = %b) : tensor<f32>, tensor<f32>
  cond {
    %go = stablehlo.compare LT, %x, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %twice = stablehlo.add %x, %x : tensor<f32>
    stablehlo.return %twice, %limit : tensor<f32>, tensor<f32>
  }
  return %0#0 : tensor<f32>
}

// -----

// 100 + 100 wraps in eight bits, where a host counter would stop.
// CHECK-LABEL: func @a_counter_that_wraps_is_not_counted
// CHECK: scf.while
func.func @a_counter_that_wraps_is_not_counted() -> tensor<i8> {
  %step = stablehlo.constant dense<100> : tensor<i8>
  %end = stablehlo.constant dense<120> : tensor<i8>
  %0 = stablehlo.while(%i = %step) : tensor<i8>
  cond {
    %go = stablehlo.compare LT, %i, %end : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i8>
    stablehlo.return %next : tensor<i8>
  }
  return %0 : tensor<i8>
}

// -----

// An index out of range takes the last branch.
// CHECK-LABEL: func @the_last_case_is_the_default
// CHECK-NEXT: %[[I:.*]] = shardfit.read_back %arg0
// CHECK-NEXT: scf.index_switch %[[I]]
// CHECK-NEXT: case 0 {
// CHECK-NEXT: scf.yield %arg1
// CHECK: default {
// CHECK-NEXT: scf.yield %arg2
func.func @the_last_case_is_the_default(%i: tensor<i32>, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.case"(%i) ({
    stablehlo.return %a : tensor<f32>
  }, {
    stablehlo.return %b : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func @true_takes_the_first_branch
// CHECK: case 1 {
// CHECK-NEXT: scf.yield %arg1
// CHECK: default {
// CHECK-NEXT: scf.yield %arg2
func.func @true_takes_the_first_branch(%p: tensor<i1>, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.if"(%p) ({
    stablehlo.return %a : tensor<f32>
  }, {
    stablehlo.return %b : tensor<f32>
  }) : (tensor<i1>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func @a_barrier_is_kept
// CHECK-NEXT: shardfit.barrier %arg0
func.func @a_barrier_is_kept(%a: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.optimization_barrier %a : tensor<f32>
  return %0 : tensor<f32>
}
