// %kept, of 4 MiB, lies unused at the peak. Each budget is 2 MiB short of that peak, and one move is the cheapest.

// RUN: split-file %s %t
// DEFINE: %{fit} = shardfit-opt --shardfit-fuse --shardfit-fit
// DEFINE: %{check} = shardfit-opt | FileCheck %s --check-prefix

// RUN: %{fit}='target=cpu memory-budget=39845888' %t/recompute.mlir | %{check}=RECOMPUTE
// RUN: %{fit}='target=cpu memory-budget=36700160' %t/gather.mlir | %{check}=GATHER
// RUN: %{fit}='target=cpu memory-budget=35651584' %t/upload.mlir | %{check}=UPLOAD
// RUN: %{fit}='target=cpu memory-budget=39845888' %t/split.mlir | %{check}=SPLIT
// RUN: %{fit}='target=cpu memory-budget=69206016' %t/offload.mlir | %{check}=OFFLOAD
// RUN: %{fit}='target=cpu memory-budget=69206016 host-memory-budget=0' %t/offload.mlir \
// RUN:   | %{check}=NO-HOST --implicit-check-not=copy_start
// RUN: %{fit}='target=cpu memory-budget=1073741824' %t/offload.mlir \
// RUN:   | %{check}=ROOMY --implicit-check-not=copy_start --implicit-check-not=matmul

//--- recompute.mlir
!t = tensor<1x1024x1024xf32>
!wide = tensor<1x1024x2048xf32>
shardfit.mesh @m = <x = 1>

// A cheap kernel runs twice.
// RECOMPUTE: stablehlo.tanh
// RECOMPUTE: shardfit.matmul {{.*}}, transposed
// RECOMPUTE-NEXT: %[[AGAIN:.*]] = shardfit.kernel{{.*}}%arg0
// RECOMPUTE: stablehlo.tanh
// RECOMPUTE: shardfit.matmul %{{.*}}, %[[AGAIN]]
func.func @main(%a: !t, %w: !wide) -> !t attributes {shardfit.partitioned} {
  %kept = stablehlo.tanh %a : !t
  %0 = shardfit.matmul %kept, %w : (!t, !wide) -> !wide
  %1 = stablehlo.reverse %0, dims = [2] : !wide
  %2 = shardfit.matmul %0, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %kept : (!t, !t) -> !t
  return %3 : !t
}

//--- gather.mlir
!t = tensor<1x1024x1024xf32>
!wide = tensor<1x1024x2048xf32>
shardfit.mesh @m = <x = 4>

// A weight is gathered once for each use.
// GATHER: shardfit.all_gather %arg0
// GATHER: shardfit.matmul {{.*}}, transposed
// GATHER-NEXT: %[[AGAIN:.*]] = shardfit.all_gather %arg0
// GATHER-NEXT: shardfit.matmul %{{.*}}, %[[AGAIN]]
func.func @main(%a: tensor<1x256x1024xf32>, %w: !wide) -> !t attributes {shardfit.partitioned} {
  %kept = shardfit.all_gather %a over <@m, {x}> dim 1 : tensor<1x256x1024xf32> -> !t
  %0 = shardfit.matmul %kept, %w : (!t, !wide) -> !wide
  %1 = stablehlo.reverse %0, dims = [2] : !wide
  %2 = shardfit.matmul %0, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %kept : (!t, !t) -> !t
  return %3 : !t
}

//--- upload.mlir
!t = tensor<1x1024x1024xf32>
!wide = tensor<1x1024x2048xf32>
shardfit.mesh @m = <x = 1>

// What is on the host already needs no download.
// UPLOAD: shardfit.copy_start %arg0 to device
// UPLOAD-NOT: to pinned_host
// UPLOAD: shardfit.matmul {{.*}}, transposed
// UPLOAD-NEXT: shardfit.copy_start %arg0 to device
func.func @main(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>}, %w: !wide) -> !t attributes {shardfit.partitioned} {
  %up = shardfit.copy_start %a to device : !t
  %kept = shardfit.copy_done %up : !t
  %0 = shardfit.matmul %kept, %w : (!t, !wide) -> !wide
  %1 = stablehlo.reverse %0, dims = [2] : !wide
  %2 = shardfit.matmul %0, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %kept : (!t, !t) -> !t
  return %3 : !t
}

//--- split.mlir
!t = tensor<1x1024x1024xf32>
!wide = tensor<1x1024x2048xf32>
shardfit.mesh @m = <x = 4>

// A sum is the same on all devices, so each keeps a quarter of it.
// SPLIT: shardfit.all_reduce
// SPLIT: shardfit.local_slice {{.*}} -> tensor<262144xf32>
// SPLIT-NOT: shardfit.all_reduce
// SPLIT: shardfit.matmul {{.*}}, transposed
// SPLIT-NEXT: shardfit.all_gather {{.*}} : tensor<262144xf32> -> tensor<1048576xf32>
func.func @main(%a: !t, %w: !wide) -> !t attributes {shardfit.partitioned} {
  %part = shardfit.matmul %a, %a : (!t, !t) -> !t
  %kept = shardfit.all_reduce sum %part over <@m, {x}> : !t
  %0 = shardfit.matmul %kept, %w : (!t, !wide) -> !wide
  %1 = stablehlo.reverse %0, dims = [2] : !wide
  %2 = shardfit.matmul %0, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %kept : (!t, !t) -> !t
  return %3 : !t
}

//--- offload.mlir
!t = tensor<1x1024x1024xf32>
!wide = tensor<1x1024x2048xf32>
shardfit.mesh @m = <x = 1>

// A long product takes more time than two copies. With no room on the host, it runs twice all the same.
// OFFLOAD: %[[KEPT:.*]] = shardfit.matmul transposed %arg0
// OFFLOAD: shardfit.copy_start %[[KEPT]] to pinned_host
// OFFLOAD-NOT: shardfit.matmul transposed %arg0
// OFFLOAD: shardfit.matmul {{.*}}, transposed
// OFFLOAD: shardfit.copy_start {{.*}} to device
// OFFLOAD-NOT: shardfit.matmul transposed %arg0

// NO-HOST: shardfit.matmul transposed %arg0
// NO-HOST: shardfit.matmul {{.*}}, transposed
// NO-HOST-NEXT: shardfit.matmul transposed %arg0

// ROOMY-COUNT-4: shardfit.matmul
func.func @main(%a: tensor<1x8192x1024xf32>, %w: !wide) -> !t attributes {shardfit.partitioned} {
  %kept = shardfit.matmul transposed %a, %a : (tensor<1x8192x1024xf32>, tensor<1x8192x1024xf32>) -> !t
  %0 = shardfit.matmul %kept, %w : (!t, !wide) -> !wide
  %1 = stablehlo.reverse %0, dims = [2] : !wide
  %2 = shardfit.matmul %0, transposed %1 : (!wide, !wide) -> !t
  %3 = shardfit.matmul %2, %kept : (!t, !t) -> !t
  return %3 : !t
}
