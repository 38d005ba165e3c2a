// RUN: shardfit compile %s --target cpu --emit llvm -o - | FileCheck %s --implicit-check-not=@tanhf

// A call of the C library for tanh would keep the loop scalar.
// CHECK: load <{{.*}} x float>
// CHECK: store <{{.*}} x float>
!t = tensor<256x1024xf32>
func.func @main(%a: !t, %b: !t) -> !t {
  %0 = stablehlo.multiply %a, %b : !t
  %1 = stablehlo.tanh %0 : !t
  return %1 : !t
}
