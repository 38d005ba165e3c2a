// A long sum stays accurate whatever its extents. One running sum of these is off by several parts in a thousand.
// RUN: shardfit run %s --target cpu --outputs %t.npz
// RUN: %python -c "import numpy as np; sums = np.load(r'%t.npz'); \
// RUN:   np.testing.assert_allclose([sums['arr_0'], sums['arr_1']], [400003.7, 3001 * 192 / 10], rtol=5e-5)"

func.func @main() -> (tensor<f32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %tenths = stablehlo.constant dense<0.1> : tensor<4000037xf32>
  %prime = stablehlo.optimization_barrier %tenths : tensor<4000037xf32>
  %a = stablehlo.reduce(%prime init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4000037xf32>, tensor<f32>) -> tensor<f32>
  %more = stablehlo.constant dense<0.1> : tensor<3001x48x4xf32>
  %rows = stablehlo.optimization_barrier %more : tensor<3001x48x4xf32>
  %b = stablehlo.reduce(%rows init: %zero) applies stablehlo.add across dimensions = [0, 1, 2] : (tensor<3001x48x4xf32>, tensor<f32>) -> tensor<f32>
  return %a, %b : tensor<f32>, tensor<f32>
}
