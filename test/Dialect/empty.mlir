// RUN: shardfit-opt %s | shardfit-opt --cse | FileCheck %s

// Two loops must not fill the same one, so equal ones are not shared. An unused one goes.
// CHECK-LABEL: func @each_is_its_own
// CHECK-NEXT: %[[A:.*]] = shardfit.empty : tensor<8xf32>
// CHECK-NEXT: %[[B:.*]] = shardfit.empty : tensor<8xf32>
// CHECK-NEXT: %[[C:.*]] = shardfit.empty on_host : tensor<8xf32>
// CHECK-NEXT: return %[[A]], %[[B]], %[[C]]
func.func @each_is_its_own() -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %a = shardfit.empty : tensor<8xf32>
  %b = shardfit.empty : tensor<8xf32>
  %c = shardfit.empty on_host : tensor<8xf32>
  %unused = shardfit.empty : tensor<4xf32>
  return %a, %b, %c : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}
