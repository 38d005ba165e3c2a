// RUN: shardfit-opt %s --split-input-file --shardfit-bufferize --shardfit-schedule --shardfit-verify | FileCheck %s
// RUN: shardfit-opt %s --split-input-file --shardfit-bufferize --shardfit-schedule=overlap=false --shardfit-verify \
// RUN:   | FileCheck %s --check-prefix=SERIAL --implicit-check-not="on {{node|network|upload|download}}" \
// RUN:     --implicit-check-not="shardfit_rt.{{record|wait}}"

!t = tensor<1x1024x1024xf32>
shardfit.mesh @m = <x = 1>

// CHECK-LABEL: func @events_order_the_copies_around_their_work
// CHECK: shardfit_rt.copy {{.*}} on upload
// CHECK-NEXT: shardfit_rt.record [[UP:[0-9]+]] on upload
// CHECK-NEXT: shardfit_rt.wait [[UP]] on compute
// CHECK-NEXT: shardfit_rt.matmul {{.*}} on compute
// CHECK-NEXT: shardfit_rt.record [[DONE:[0-9]+]] on compute
// CHECK-NEXT: shardfit_rt.wait [[DONE]] on download
// CHECK-NEXT: shardfit_rt.copy {{.*}} on download
// SERIAL-LABEL: func @events_order_the_copies_around_their_work
// SERIAL-COUNT-2: shardfit_rt.copy {{.*}} on compute
func.func @events_order_the_copies_around_their_work(
    %a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>})
    -> (!t {shardfit.sharding = #shardfit.sharding<@m, [{}, {}, {}], pinned_host>}) attributes {shardfit.partitioned} {
  %up = shardfit.copy_start %a to device : !t
  %0 = shardfit.copy_done %up : !t
  %1 = shardfit.matmul %0, %0 : (!t, !t) -> !t
  %down = shardfit.copy_start %1 to pinned_host : !t
  %2 = shardfit.copy_done %down : !t
  return %2 : !t
}

// -----

!t = tensor<1x1024x1024xf32>
!u = tensor<1x2048x2048xf32>
shardfit.mesh @m = <x = 4>

// The event is recorded before the second product, which so runs beside the sum.
// CHECK-LABEL: func @a_collective_waits_only_for_its_producer
// CHECK: shardfit_rt.matmul {{.*}} sizes [1, 1024, 1024, 1024]
// CHECK-NEXT: shardfit_rt.record [[READY:[0-9]+]] on compute
// CHECK-DAG: shardfit_rt.matmul {{.*}} sizes [1, 2048, 2048, 2048]
// CHECK-DAG: shardfit_rt.wait [[READY]] on node
// CHECK-DAG: shardfit_rt.all_reduce {{.*}} on node
// CHECK: shardfit_rt.wait {{[0-9]+}} on compute
// SERIAL-LABEL: func @a_collective_waits_only_for_its_producer
// SERIAL: shardfit_rt.all_reduce {{.*}} on compute
func.func @a_collective_waits_only_for_its_producer(%a: !t, %b: !u) -> (!t, !u) attributes {shardfit.partitioned} {
  %0 = shardfit.matmul %a, %a : (!t, !t) -> !t
  %1 = shardfit.matmul %b, %b : (!u, !u) -> !u
  %2 = shardfit.all_reduce sum %0 over <@m, {x}> : !t
  return %2, %1 : !t, !u
}

// -----

!t = tensor<1048576xf32>
shardfit.mesh @m = <outer = 2, inner = 8>

// A node of the default hardware holds eight devices.
// CHECK-LABEL: func @each_link_level_has_its_stream
// CHECK-DAG: shardfit_rt.all_reduce {{.*}} over <@m, {inner}> sum of f32 on node
// CHECK-DAG: shardfit_rt.all_reduce {{.*}} over <@m, {outer}> sum of f32 on network
func.func @each_link_level_has_its_stream(%a: !t, %b: !t) -> (!t, !t) attributes {shardfit.partitioned} {
  %0 = shardfit.all_reduce sum %a over <@m, {inner}> : !t
  %1 = shardfit.all_reduce sum %b over <@m, {outer}> : !t
  return %0, %1 : !t, !t
}

// -----

!t = tensor<1x32x32xf32>
!r = tensor<1x32x1xf32>
shardfit.mesh @m = <x = 1>

// The first product is dead by the time that the third is written.
// CHECK-LABEL: func @dead_buffers_lend_their_bytes
// CHECK: shardfit_rt.temporary at [[FIRST:0|4096]] {{.*}}<4096, device>
// CHECK: shardfit_rt.temporary at {{0|4096}} {{.*}}<4096, device>
// CHECK: shardfit_rt.temporary at [[FIRST]] {{.*}}<4096, device>
func.func @dead_buffers_lend_their_bytes(%a: !t, %v: !r) -> !r attributes {shardfit.partitioned} {
  %0 = shardfit.matmul %a, %a : (!t, !t) -> !t
  %1 = shardfit.matmul %0, %0 : (!t, !t) -> !t
  %2 = shardfit.matmul %1, %1 : (!t, !t) -> !t
  %3 = shardfit.matmul %2, %v : (!t, !r) -> !r
  return %3 : !r
}
