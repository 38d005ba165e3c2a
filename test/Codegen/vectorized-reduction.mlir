// RUN: shardfit compile %s --target cpu --emit llvm -o - | FileCheck %s

// A sum may be taken in any order, so each lane keeps its own.
// CHECK: fadd {{.*}}<{{.*}} x float>
func.func @main(%a: tensor<256x1024xf32>) -> tensor<256xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<256x1024xf32>, tensor<f32>) -> tensor<256xf32>
  return %0 : tensor<256xf32>
}
