// Each math function is linked into the PTX, since the driver has no libdevice.
// REQUIRES: ptxas
// RUN: shardfit compile %s --emit ptx -o %t.ptx
// RUN: FileCheck %s --implicit-check-not=.extern < %t.ptx
// RUN: %ptxas -arch=sm_80 %t.ptx -o %t.cubin
// RUN: %ptxas -arch=sm_90 %t.ptx -o %t.cubin

// CHECK: .entry

!single = tensor<100xf32>
!double = tensor<100xf64>
!complex = tensor<100xcomplex<f32>>
!half = tensor<100xbf16>

func.func @main(%a: !single, %b: !double, %c: !complex, %d: !half) -> (!single, !double, !complex, !half) {
  %0 = stablehlo.cbrt %a : !single
  %1 = stablehlo.ceil %0 : !single
  %2 = stablehlo.cosine %1 : !single
  %3 = stablehlo.exponential %2 : !single
  %4 = stablehlo.exponential_minus_one %3 : !single
  %5 = stablehlo.floor %4 : !single
  %6 = stablehlo.log %5 : !single
  %7 = stablehlo.log_plus_one %6 : !single
  %8 = stablehlo.logistic %7 : !single
  %9 = stablehlo.round_nearest_afz %8 : !single
  %10 = stablehlo.round_nearest_even %9 : !single
  %11 = stablehlo.rsqrt %10 : !single
  %12 = stablehlo.sign %11 : !single
  %13 = stablehlo.sine %12 : !single
  %14 = stablehlo.sqrt %13 : !single
  %15 = stablehlo.tan %14 : !single
  %16 = stablehlo.tanh %15 : !single
  %17 = stablehlo.atan2 %16, %a : !single
  %18 = stablehlo.divide %17, %a : !single
  %19 = stablehlo.maximum %18, %a : !single
  %20 = stablehlo.power %19, %a : !single
  %21 = stablehlo.remainder %20, %a : !single

  %22 = stablehlo.cbrt %b : !double
  %23 = stablehlo.ceil %22 : !double
  %24 = stablehlo.cosine %23 : !double
  %25 = stablehlo.exponential %24 : !double
  %26 = stablehlo.exponential_minus_one %25 : !double
  %27 = stablehlo.floor %26 : !double
  %28 = stablehlo.log %27 : !double
  %29 = stablehlo.log_plus_one %28 : !double
  %30 = stablehlo.logistic %29 : !double
  %31 = stablehlo.round_nearest_afz %30 : !double
  %32 = stablehlo.round_nearest_even %31 : !double
  %33 = stablehlo.rsqrt %32 : !double
  %34 = stablehlo.sign %33 : !double
  %35 = stablehlo.sine %34 : !double
  %36 = stablehlo.sqrt %35 : !double
  %37 = stablehlo.tan %36 : !double
  %38 = stablehlo.tanh %37 : !double
  %39 = stablehlo.atan2 %38, %b : !double
  %40 = stablehlo.divide %39, %b : !double
  %41 = stablehlo.maximum %40, %b : !double
  %42 = stablehlo.power %41, %b : !double
  %43 = stablehlo.remainder %42, %b : !double

  %44 = stablehlo.exponential %c : !complex
  %45 = stablehlo.log %44 : !complex
  %46 = stablehlo.sqrt %45 : !complex
  %47 = stablehlo.tanh %46 : !complex
  %48 = stablehlo.divide %47, %c : !complex

  %49 = stablehlo.tanh %d : !half
  %50 = chlo.erf_inv %49 : !half -> !half
  return %21, %43, %48, %50 : !single, !double, !complex, !half
}
