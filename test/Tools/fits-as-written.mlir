// A branch frees %3 sooner than the quick estimate of the peak assumes. The step still fits the peak that it has as written.
// RUN: shardfit plan %s --hardware %tests/Transforms/Inputs/no-latency.json --json %t.json
// RUN: shardfit plan %s --hardware %tests/Transforms/Inputs/no-latency.json --json - --memory-budget 4624 | FileCheck %s
// RUN: FileCheck %s < %t.json
// CHECK: "peak_device_bytes": 4624
// CHECK: "measures": []

module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["x"=3]>
  func.func public @main(
      %arg0: tensor<2x5x5xi32>,
      %arg1: tensor<32x16xf32>,
      %arg2: tensor<32x16xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> (
      tensor<2x5x5xi32>) {
    %3 = stablehlo.remainder %arg2, %arg1 : tensor<32x16xf32>
    %4 = stablehlo.constant dense<0> : tensor<i32>
    %5 = "stablehlo.case"(%4) ({
      stablehlo.return %arg0 : tensor<2x5x5xi32>
    }, {
      %6 = stablehlo.transpose %3, dims = [1, 0] : (tensor<32x16xf32>) -> tensor<16x32xf32>
      %7 = stablehlo.reshape %6 : (tensor<16x32xf32>) -> tensor<512xf32>
      %8 = stablehlo.constant dense<1.000000000e+00> : tensor<f32>
      %9 = stablehlo.pad %7, %8, low = [0], high = [-462], interior = [0] : (tensor<512xf32>, tensor<f32>) -> tensor<50xf32>
      %10 = stablehlo.reshape %9 : (tensor<50xf32>) -> tensor<2x5x5xf32>
      %11 = stablehlo.convert %10 : (tensor<2x5x5xf32>) -> tensor<2x5x5xi32>
      %12 = stablehlo.add %arg0, %11 : tensor<2x5x5xi32>
      %13 = stablehlo.constant dense<23> : tensor<2x5x5xi32>
      %14 = stablehlo.remainder %12, %13 : tensor<2x5x5xi32>
      stablehlo.return %14 : tensor<2x5x5xi32>
    }) : (tensor<i32>) -> tensor<2x5x5xi32>
    return %5 : tensor<2x5x5xi32>
  }
}
