func.func @main(%a: tensor<256xf32>, %b: tensor<256xf32>) -> tensor<256xf32> {
  %0 = stablehlo.add %a, %b : tensor<256xf32>
  return %0 : tensor<256xf32>
}
