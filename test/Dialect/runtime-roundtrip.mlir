// RUN: shardfit-opt %s | shardfit-opt | FileCheck %s
// RUN: shardfit-opt %s --mlir-print-op-generic | shardfit-opt | FileCheck %s
// RUN: shardfit-opt %s --emit-bytecode | shardfit-opt | FileCheck %s

!whole = !shardfit_rt.buffer<64, device>
!half = !shardfit_rt.buffer<32, device>
!host = !shardfit_rt.buffer<64, pinned_host>

shardfit.mesh @m = <x = 2, y = 2>

// CHECK-LABEL: func @buffers
func.func @buffers() {
  // CHECK: shardfit_rt.argument 0 "w" of tensor<32xf32> in <@m, [{x}], pinned_host> : <64, pinned_host>
  %0 = shardfit_rt.argument 0 "w" of tensor<32xf32> in <@m, [{x}], pinned_host> : <64, pinned_host>
  // CHECK: shardfit_rt.result 0 "new w" of tensor<32xf32> in <@m, [{x}], pinned_host> reuses 0 : <64, pinned_host>
  %1 = shardfit_rt.result 0 "new w" of tensor<32xf32> in <@m, [{x}], pinned_host> reuses 0 : <64, pinned_host>
  // CHECK: shardfit_rt.result 1 of tensor<f32> in <@m, []> : <4, device>
  %2 = shardfit_rt.result 1 of tensor<f32> in <@m, []> : <4, device>
  // CHECK: shardfit_rt.constant dense<[1, 2]> : tensor<2xi32> -> <8, device>
  %3 = shardfit_rt.constant dense<[1, 2]> : tensor<2xi32> -> <8, device>
  // CHECK: shardfit_rt.temporary : <64, unpinned_host>
  %4 = shardfit_rt.temporary : <64, unpinned_host>
  // CHECK: shardfit_rt.temporary at 256 live_at_peak : <64, device>
  %5 = shardfit_rt.temporary at 256 live_at_peak : <64, device>
  return
}

func.func private @kernel(tensor<16xf32>, index) -> tensor<8xf32>
func.func private @in_place(tensor<16xf32>) -> (tensor<16xf32> {shardfit_rt.overwrites = 0})

// CHECK-LABEL: func @compute
// CHECK-SAME: (%[[A:[^:]*]]: {{[^%]*}}%[[B:[^:]*]]: {{[^%]*}}%[[H:[^:]*]]:
func.func @compute(%a: !whole, %b: !whole, %h: !half) {
  // CHECK: %[[I:.*]] = shardfit_rt.read_back %[[A]] of i32 on compute
  %i = shardfit_rt.read_back %a of i32 on compute : !whole
  // CHECK: shardfit_rt.launch @kernel(%[[A]]) [%[[I]]] -> (%[[H]]) on compute
  shardfit_rt.launch @kernel(%a) [%i] -> (%h) on compute : !whole, !half, index
  // CHECK: shardfit_rt.launch @in_place(%[[A]]) -> (%[[A]]) on compute
  shardfit_rt.launch @in_place(%a) -> (%a) on compute : !whole, !whole
  // CHECK: shardfit_rt.matmul %[[A]], transposed %[[A]] -> %[[B]] sizes [1, 4, 4, 4] of f32 into f32 on compute
  shardfit_rt.matmul %a, transposed %a -> %b sizes [1, 4, 4, 4] of f32 into f32 on compute : !whole, !whole, !whole
  // CHECK: shardfit_rt.matmul tf32 transposed %[[A]], %[[A]] -> %[[B]] using %[[H]] sizes
  shardfit_rt.matmul tf32 transposed %a, %a -> %b using %h sizes [1, 4, 4, 4] of f32 into f32 on compute
      : !whole, !whole, !whole, !half
  return
}

// CHECK-LABEL: func @transfers
// CHECK-SAME: (%[[A:[^:]*]]: {{[^%]*}}%[[B:[^:]*]]: {{[^%]*}}%[[H:[^:]*]]: {{[^%]*}}%[[HOST:[^:]*]]:
func.func @transfers(%a: !whole, %b: !whole, %h: !half, %host: !host) {
  // CHECK: shardfit_rt.all_gather %[[H]] -> %[[A]] over <@m, {x}> on node
  shardfit_rt.all_gather %h -> %a over <@m, {x}> on node : !half, !whole
  // CHECK: shardfit_rt.all_to_all %[[A]] -> %[[B]] over <@m, {y, x}> on network
  shardfit_rt.all_to_all %a -> %b over <@m, {y, x}> on network : !whole, !whole
  // CHECK: shardfit_rt.all_reduce %[[A]] -> %[[A]] over <@m, {x}> max of i32 on node
  shardfit_rt.all_reduce %a -> %a over <@m, {x}> max of i32 on node : !whole, !whole
  // CHECK: shardfit_rt.reduce_scatter %[[A]] -> %[[H]] over <@m, {x}> sum of bf16 on node
  shardfit_rt.reduce_scatter %a -> %h over <@m, {x}> sum of bf16 on node : !whole, !half
  // CHECK: shardfit_rt.permute %[[A]] -> %[[B]] over <@m, {x}> pairs [0, 1, 1, 0] on node
  shardfit_rt.permute %a -> %b over <@m, {x}> pairs [0, 1, 1, 0] on node : !whole, !whole
  // CHECK: shardfit_rt.permute %[[A]] -> %[[B]] over <@m, {x, y}> to <@m, {y, x}> on node
  shardfit_rt.permute %a -> %b over <@m, {x, y}> to <@m, {y, x}> on node : !whole, !whole
  // CHECK: shardfit_rt.exchange %[[A]] -> %[[B]] using %[[H]] from <@m, [{x}]> to <@m, [{x}]>
  // CHECK-SAME: shape [32] offsets [-1] steps [16] lengths [16] of f32 on node
  shardfit_rt.exchange %a -> %b using %h from <@m, [{x}]> to <@m, [{x}]>
      shape [32] offsets [-1] steps [16] lengths [16] of f32 on node : !whole, !whole, !half
  // CHECK: shardfit_rt.copy %[[HOST]] -> %[[A]] on upload
  shardfit_rt.copy %host -> %a on upload : !host, !whole
  // CHECK: shardfit_rt.record 3 on upload
  shardfit_rt.record 3 on upload
  // CHECK: shardfit_rt.wait 3 on download
  shardfit_rt.wait 3 on download
  return
}
