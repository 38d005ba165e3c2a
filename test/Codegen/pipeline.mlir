// RUN: shardfit-opt %s --shardfit-pipeline=target=cuda | FileCheck %s --check-prefixes=CHECK,CUDA --implicit-check-not=stablehlo.
// RUN: shardfit-opt %s --shardfit-pipeline=target=cpu | FileCheck %s --implicit-check-not=stablehlo. --implicit-check-not=nvvm.

// Both targets make the same calls; only the kernels differ.
// CHECK-LABEL: llvm.func @shardfit_step
// CHECK: llvm.call @shardfit.upload
// CHECK: llvm.call @shardfit.record
// CHECK: llvm.call @shardfit.wait
// CHECK: llvm.call @shardfit.matmul
// CHECK: llvm.call @shardfit.allReduce
// CHECK: llvm.call @shardfit.launch
// CHECK-LABEL: module @kernels
// CHECK: llvm.func {{.*}}@shardfit_abs
// CUDA-SAME: nvvm.kernel
// CUDA: nvvm.read.ptx.sreg.tid.x
// CHECK: llvm.store

!t = tensor<64x16384xf32>
!r = tensor<64x64xf32>
shardfit.mesh @m = <x = 2>

func.func @main(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}], pinned_host>})
    -> (!r {shardfit.sharding = #shardfit.sharding<@m, [{}, {}]>}) {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (!t, !t) -> !r
  %1 = stablehlo.abs %0 : !r
  return %1 : !r
}
