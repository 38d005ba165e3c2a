// The program of docs/lowering.md. Change that page with these lines.

// RUN: shardfit-opt %s --shardfit-import --shardfit-propagate --shardfit-reshard > %t
// RUN: FileCheck %s --check-prefix=WHOLE < %t
// RUN: shardfit-opt %t --shardfit-partition | FileCheck %s --check-prefix=SHARD
// RUN: shardfit compile %s --emit mlir -o - | FileCheck %s --check-prefix=RT
// RUN: shardfit compile %s --emit llvm -o - | FileCheck %s --check-prefix=LLVM
// RUN: shardfit run %s --target cpu --check --json - | FileCheck %s --check-prefix=COUNTED

shardfit.mesh @m = <x = 4>

func.func @main(
    %a: tensor<8x64xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>},
    %w: tensor<64x16xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}], pinned_host>})
    -> (tensor<8x16xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}, {}], pinned_host>}) {
  %0 = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0]
      : (tensor<8x64xf32>, tensor<64x16xf32>) -> tensor<8x16xf32>
  %1 = stablehlo.tanh %0 : tensor<8x16xf32>
  return %1 : tensor<8x16xf32>
}

// WHOLE:      %0 = shardfit.copy_start %arg1 to device : tensor<64x16xf32>
// WHOLE-NEXT: %1 = shardfit.copy_done %0
// WHOLE-NEXT: %2 = stablehlo.dot_general %arg0, %1{{.*}}<@m, [{}, {}], unreduced = sum {x}>
// WHOLE-NEXT: %3 = shardfit.reshard %2 to <@m, [{x}, {}]> by reduce_scatter
// WHOLE-NEXT: %4 = stablehlo.tanh %3
// WHOLE-NEXT: %5 = shardfit.copy_start %4 to pinned_host
// WHOLE-NEXT: %6 = shardfit.copy_done %5

// SHARD:      %0 = shardfit.copy_start %arg1 to device : tensor<16x16xf32>
// SHARD-NEXT: %1 = shardfit.copy_done %0 : tensor<16x16xf32>
// SHARD-NEXT: %2 = stablehlo.dot_general {{.*}} : (tensor<8x16xf32>, tensor<16x16xf32>) -> tensor<8x16xf32>
// SHARD-NEXT: %3 = shardfit.reduce_scatter sum %2 over <@m, {x}> dim 0 : tensor<8x16xf32> -> tensor<2x16xf32>
// SHARD-NEXT: %4 = stablehlo.tanh %3 : tensor<2x16xf32>
// SHARD-NEXT: %5 = shardfit.copy_start %4 to pinned_host : tensor<2x16xf32>
// SHARD-NEXT: %6 = shardfit.copy_done %5 : tensor<2x16xf32>

// RT:      %0 = shardfit_rt.argument 0 {{.*}} : <512, device>
// RT-NEXT: %1 = shardfit_rt.argument 1 {{.*}} : <1024, pinned_host>
// RT-NEXT: %2 = shardfit_rt.result 0 {{.*}} : <128, pinned_host>
// RT-NEXT: %3 = shardfit_rt.temporary at 0 live_at_peak : <1024, device>
// RT-NEXT: %4 = shardfit_rt.temporary at 1024 live_at_peak : <512, device>
// RT-NEXT: %5 = shardfit_rt.temporary at 0 : <128, device>
// RT-NEXT: shardfit_rt.copy %1 -> %3 on upload
// RT-NEXT: shardfit_rt.record 0 on upload
// RT-NEXT: shardfit_rt.wait 0 on compute
// RT-NEXT: shardfit_rt.matmul tf32 %0, %3 -> %4 sizes [1, 8, 16, 16] of f32 into f32 on compute
// RT-NEXT: shardfit_rt.record 0 on compute
// RT-NEXT: shardfit_rt.wait 0 on node
// RT-NEXT: shardfit_rt.reduce_scatter %4 -> %5 over <@m, {x}> sum of f32 on node
// RT-NEXT: shardfit_rt.record 0 on node
// RT-NEXT: shardfit_rt.wait 0 on compute
// RT-NEXT: shardfit_rt.launch @tanh_1(%5) -> (%5) on compute
// RT-NEXT: shardfit_rt.record 0 on compute
// RT-NEXT: shardfit_rt.wait 0 on download
// RT-NEXT: shardfit_rt.copy %5 -> %2 on download
// RT-NEXT: shardfit_rt.record 0 on download
// RT-NEXT: shardfit_rt.wait 0 on compute

// LLVM:      define void @shardfit_step(ptr %0)
// LLVM:      call void @shardfit.upload(ptr %0, ptr @descriptors, i64 0, i64 0)
// LLVM-NEXT: call void @shardfit.record(ptr %0, i64 3, i64 0)
// LLVM-NEXT: call void @shardfit.wait(ptr %0, i64 0, i64 0)
// LLVM-NEXT: call void @shardfit.matmul(
// LLVM:      call void @shardfit.reduceScatter(
// LLVM:      call void @shardfit.launch(
// LLVM:      call void @shardfit.download(
// LLVM:      define ptx_kernel void @shardfit_tanh_1(

// COUNTED: "peak_device_bytes": 2048
// COUNTED: "peak_host_bytes": 1152
// COUNTED: "collective_bytes": 384
// COUNTED: "host_copy_bytes": 1152
