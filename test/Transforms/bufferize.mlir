// RUN: shardfit-opt %s --split-input-file --shardfit-fuse --shardfit-bufferize=target=cuda \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CUDA --implicit-check-not=shardfit_rt.copy
// RUN: shardfit-opt %s --split-input-file --shardfit-fuse --shardfit-bufferize=target=cpu \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=shardfit_rt.copy

!t = tensor<64xf32>
shardfit.mesh @m = <x = 2>

// The argument is the caller's, so the work starts in the result's buffer and stays there.
// CHECK-LABEL: func @a_chain_works_in_place
// CHECK-NEXT: %[[A:.*]] = shardfit_rt.argument 0
// CHECK-NEXT: %[[R:.*]] = shardfit_rt.result 0
// CHECK-NEXT: shardfit_rt.launch @{{.*}}(%[[A]]) -> (%[[R]]) on compute
// CHECK-NEXT: shardfit_rt.all_reduce %[[R]] -> %[[R]] {{.*}} on compute
// CHECK-NEXT: shardfit_rt.launch @{{.*}}(%[[R]]) -> (%[[R]]) on compute
func.func @a_chain_works_in_place(%a: !t) -> !t attributes {shardfit.partitioned} {
  %0 = stablehlo.negate %a : !t
  %1 = shardfit.all_reduce sum %0 over <@m, {x}> : !t
  %2 = stablehlo.tanh %1 : !t
  return %2 : !t
}

// -----

!t = tensor<64xf32>
shardfit.mesh @m = <x = 1>

// CHECK-LABEL: func @a_donated_argument_is_overwritten
// CHECK: %[[A:.*]] = shardfit_rt.argument 0
// CHECK: shardfit_rt.result 0 {{.*}} reuses 0
// CHECK: shardfit_rt.launch @[[KERNEL:.*]](%[[A]]) -> (%[[A]])
// CHECK: func private @[[KERNEL]]({{.*}} {shardfit_rt.overwrites = 0 : i64}
func.func @a_donated_argument_is_overwritten(%a: !t {shardfit.donated_to = 0}) -> !t attributes {shardfit.partitioned} {
  %0 = stablehlo.negate %a : !t
  return %0 : !t
}

// -----

!t = tensor<8x8xf32>
shardfit.mesh @m = <x = 1>

// In place, a transpose would read elements that it has already written.
// CHECK-LABEL: func @a_donated_transpose_goes_through_a_temporary
// CHECK-DAG: %[[A:.*]] = shardfit_rt.argument 0
// CHECK-DAG: %[[T:.*]] = shardfit_rt.temporary
// CHECK: shardfit_rt.launch @{{.*}}(%[[A]]) -> (%[[T]])
// CHECK: shardfit_rt.copy %[[T]] -> %[[A]]
func.func @a_donated_transpose_goes_through_a_temporary(%a: !t {shardfit.donated_to = 0})
    -> !t attributes {shardfit.partitioned} {
  %0 = stablehlo.transpose %a, dims = [1, 0] : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<64xf32>
shardfit.mesh @m = <x = 1>

// CHECK-LABEL: func @equal_kernels_are_one_function
// CHECK: shardfit_rt.launch @[[KERNEL:[^(]*]](
// CHECK: shardfit_rt.launch @[[KERNEL]](
// CHECK: func private @[[KERNEL]](
// CHECK-NOT: func private
func.func @equal_kernels_are_one_function(%a: !t, %b: !t) -> (!t, !t) attributes {shardfit.partitioned} {
  %0 = stablehlo.tanh %a : !t
  %1 = stablehlo.tanh %b : !t
  return %0, %1 : !t, !t
}

// -----

!t = tensor<1x256x65536xf32>
!r = tensor<1x256x256xf32>
shardfit.mesh @m = <x = 1>

// cuBLASLt splits a long contraction, and needs room for the parts.
// CHECK-LABEL: func @only_cuda_reserves_a_workspace
// CUDA: %[[W:.*]] = shardfit_rt.temporary
// CUDA: shardfit_rt.matmul {{.*}} using %[[W]] sizes [1, 256, 256, 65536]
// CPU-NOT: shardfit_rt.temporary
// CPU: shardfit_rt.matmul {{.*}} -> %{{[0-9]+}} sizes [1, 256, 256, 65536]
func.func @only_cuda_reserves_a_workspace(%a: !t) -> !r attributes {shardfit.partitioned} {
  %0 = shardfit.matmul %a, transposed %a : (!t, !t) -> !r
  return %0 : !r
}
