// RUN: shardfit-opt %s --shardfit-lower-to-llvm --verify-diagnostics

// expected-error @below {{only a scheduled step can be lowered; run --shardfit-bufferize and --shardfit-schedule first}}
func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
  return %a : tensor<8xf32>
}
