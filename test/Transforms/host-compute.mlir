// RUN: shardfit-opt %s --split-input-file --shardfit-import --shardfit-propagate --shardfit-reshard --shardfit-partition \
// RUN:   --shardfit-simplify | shardfit-opt --split-input-file | FileCheck %s

#host = {_xla_compute_type = "host"}
!t = tensor<8xf32>

// What passes between two of the host's ops stays there.
// CHECK-LABEL: func @a_chain_goes_down_once_and_comes_up_once
// CHECK: shardfit.copy_start %arg0 to pinned_host
// CHECK-NEXT: shardfit.copy_done
// CHECK-NEXT: stablehlo.sine {{.*}}shardfit.on_host
// CHECK-NEXT: stablehlo.cosine {{.*}}shardfit.on_host
// CHECK-NEXT: shardfit.copy_start {{.*}} to device
// CHECK-NEXT: shardfit.copy_done
// CHECK-NEXT: stablehlo.tanh
// CHECK-NOT: shardfit.on_host
func.func @a_chain_goes_down_once_and_comes_up_once(%a: !t) -> !t {
  %0 = stablehlo.sine %a {mhlo.frontend_attributes = #host} : !t
  %1 = stablehlo.cosine %0 {mhlo.frontend_attributes = #host} : !t
  %2 = stablehlo.tanh %1 : !t
  return %2 : !t
}

// -----

#host = {_xla_compute_type = "host"}
!t = tensor<8xf32>

// CHECK-LABEL: func @host_data_is_not_copied
// CHECK-NEXT: %[[SINE:.*]] = stablehlo.sine %arg0 {{.*}}shardfit.on_host
// CHECK-NEXT: return %[[SINE]]
func.func @host_data_is_not_copied(%a: !t {mhlo.memory_kind = "pinned_host"}) -> (!t {mhlo.memory_kind = "pinned_host"}) {
  %0 = stablehlo.sine %a {mhlo.frontend_attributes = #host} : !t
  return %0 : !t
}
