// RUN: shardfit plan %s --explain 2> %t.err | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARN < %t.err
// RUN: %exits 1 shardfit plan %s --gathers error | FileCheck %s --check-prefix=ERROR
// RUN: shardfit plan %s --gathers allow 2>&1 | FileCheck %s --check-prefix=QUIET

// QUIET-NOT: warning
shardfit.mesh @m = <x = 4>

func.func @main(%a: tensor<64x4096xf32> {shardfit.sharding = #shardfit.sharding<@m, [{}, {x}]>},
                %b: tensor<4096x64xf32>,
                %line: tensor<4096xf32> {shardfit.sharding = #shardfit.sharding<@m, [{x}]>})
    -> (tensor<64x64xf32>, tensor<4096xf32>) {
  // CHECK-DAG: explain.mlir:[[#@LINE+3]]:{{[0-9]+}}: all_reduce {x}, 24.0 KiB
  // CHECK-DAG: from [{}, {}] as a partial sum over {x}, because of argument 0 at {{.*}}explain.mlir:[[#@LINE-5]]
  // CHECK-DAG: to [{}, {}], because of result 0
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<64x4096xf32>, tensor<4096x64xf32>) -> tensor<64x64xf32>

  // A sort needs its only dimension whole.
  // CHECK-DAG: explain.mlir:[[#@LINE+4]]:{{[0-9]+}}: all_gather {x}, 12.0 KiB
  // WARN: explain.mlir:[[#@LINE+3]]:{{[0-9]+}}: warning: every device gathers the whole of a 'tensor<4096xf32>' (16.0 KiB)
  // WARN-NEXT: explain.mlir:[[#@LINE-10]]:{{[0-9]+}}: note: it was split because of argument 2
  // ERROR: explain.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: every device gathers the whole
  %1 = "stablehlo.sort"(%line) <{dimension = 0 : i64}> ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %less = stablehlo.compare LT, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<4096xf32>) -> tensor<4096xf32>
  return %0, %1 : tensor<64x64xf32>, tensor<4096xf32>
}
