// RUN: shardfit-opt %s --shardfit-import --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=@flip --implicit-check-not=stablehlo.sine

// Each call gets a copy of its own, which remembers the call. The callee and its
// dead code go.
// CHECK-LABEL: func @main
// CHECK-NEXT: %[[ONCE:.*]] = stablehlo.negate %arg0 {{.*}} loc(callsite("flip.py":3:4 at "model.py":10:2))
// CHECK-NEXT: %[[TWICE:.*]] = stablehlo.negate %[[ONCE]] {{.*}} loc(callsite("flip.py":3:4 at "model.py":11:2))
// CHECK-NEXT: return %[[TWICE]]
func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = call @flip(%a) : (tensor<8xf32>) -> tensor<8xf32> loc("model.py":10:2)
  %1 = call @flip(%0) : (tensor<8xf32>) -> tensor<8xf32> loc("model.py":11:2)
  return %1 : tensor<8xf32>
}

func.func private @flip(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.negate %a : tensor<8xf32> loc("flip.py":3:4)
  %unused = stablehlo.sine %a : tensor<8xf32>
  return %0 : tensor<8xf32>
}
