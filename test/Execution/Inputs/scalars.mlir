// Programs for against_numpy.py, which says what each must give.

//--- division.mlir
!s = tensor<8xi32>
!u = tensor<8xui32>
func.func @main(%a: !s, %b: !s) -> (!s, !s, !u, !u) {
  %0 = stablehlo.divide %a, %b : !s
  %1 = stablehlo.remainder %a, %b : !s
  %ua = stablehlo.bitcast_convert %a : (!s) -> !u
  %ub = stablehlo.bitcast_convert %b : (!s) -> !u
  %2 = stablehlo.divide %ua, %ub : !u
  %3 = stablehlo.remainder %ua, %ub : !u
  return %0, %1, %2, %3 : !s, !s, !u, !u
}

//--- shifts.mlir
!t = tensor<8xi32>
func.func @main(%a: !t, %count: !t) -> (!t, !t, !t) {
  %0 = stablehlo.shift_left %a, %count : !t
  %1 = stablehlo.shift_right_arithmetic %a, %count : !t
  %2 = stablehlo.shift_right_logical %a, %count : !t
  return %0, %1, %2 : !t, !t, !t
}

//--- saturation.mlir
func.func @main(%a: tensor<8xf32>) -> (tensor<8xi32>, tensor<8xui32>, tensor<8xi8>) {
  %0 = stablehlo.convert %a : (tensor<8xf32>) -> tensor<8xi32>
  %1 = stablehlo.convert %a : (tensor<8xf32>) -> tensor<8xui32>
  %2 = stablehlo.convert %a : (tensor<8xf32>) -> tensor<8xi8>
  return %0, %1, %2 : tensor<8xi32>, tensor<8xui32>, tensor<8xi8>
}

//--- extremes.mlir
!t = tensor<11x10xf32>
!r = tensor<11xf32>
shardfit.mesh @m = <x = 4>
func.func @main(%a: !t {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>}) -> (!r, !r) {
  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %most = stablehlo.constant dense<0x7F800000> : tensor<f32>
  %0 = stablehlo.reduce(%a init: %least) applies stablehlo.maximum across dimensions = [1] : (!t, tensor<f32>) -> !r
  %1 = stablehlo.reduce(%a init: %most) applies stablehlo.minimum across dimensions = [1] : (!t, tensor<f32>) -> !r
  return %0, %1 : !r, !r
}

//--- rounding.mlir
!wide = tensor<8xf32>
!narrow = tensor<8xbf16>
func.func @main(%a: !wide) -> (!wide, !wide) {
  %0 = stablehlo.convert %a : (!wide) -> !narrow
  %1 = stablehlo.multiply %0, %0 : !narrow
  %2 = stablehlo.convert %0 : (!narrow) -> !wide
  %3 = stablehlo.convert %1 : (!narrow) -> !wide
  return %2, %3 : !wide, !wide
}
