// RUN: split-file %s %t

// A donation that was not made is worth a warning if it saves much, or if memory is short.
// RUN: shardfit plan %t/missed.mlir 2>&1 | FileCheck %s --check-prefix=MISSED
// RUN: shardfit plan %S/Inputs/two-layers.mlir 2>&1 | FileCheck %s --check-prefix=SMALL --implicit-check-not=warning
// RUN: shardfit plan %S/Inputs/two-layers.mlir --memory-budget 2MiB 2>&1 | FileCheck %s --check-prefix=SHORT
// SMALL: To save about 512 KiB, donate arguments 0-1.
// SHORT: warning: to save {{.*}}, donate arguments 0-1
// RUN: %python %S/Inputs/check_fitting.py donation

// One that was made and cannot be used is ignored, with a warning.
// RUN: shardfit run %t/unusable.mlir --target cpu --check 2>&1 | FileCheck %s --check-prefix=UNUSABLE

//--- missed.mlir
// MISSED: missed.mlir:2:1: warning: to save 4.00 MiB, donate argument 0, unless needed after the step
func.func @main(%a: tensor<1048576xf32>) -> tensor<1048576xf32> {
  %0 = stablehlo.negate %a : tensor<1048576xf32>
  return %0 : tensor<1048576xf32>
}

//--- unusable.mlir
!t = tensor<8xf32>

// UNUSABLE-DAG: warning: the donation of argument 0 cannot be used: result 0 {{.*}}another memory
// UNUSABLE-DAG: warning: the donation of argument 1 cannot be used: no result that is left has its type
// UNUSABLE-DAG: The results match
func.func @main(%a: !t {tf.aliasing_output = 0 : i32}, %b: tensor<8xi32> {jax.buffer_donor = true})
    -> (!t {mhlo.memory_kind = "pinned_host"}) {
  %0 = stablehlo.convert %b : (tensor<8xi32>) -> !t
  %1 = stablehlo.add %a, %0 : !t
  return %1 : !t
}
