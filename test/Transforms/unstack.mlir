// RUN: shardfit-opt %s --shardfit-import --shardfit-propagate --shardfit-reshard --shardfit-partition -o %t
// RUN: shardfit-opt %t --shardfit-unstack | shardfit-opt | FileCheck %s --check-prefix=CHEAP
// RUN: shardfit-opt %t --shardfit-unstack='level=99 host-memory-budget=0' | shardfit-opt | FileCheck %s --check-prefix=DEVICE
// RUN: shardfit-opt %t --shardfit-unstack=level=99 | shardfit-opt | FileCheck %s --check-prefix=HOST

!i = tensor<i32>
!x = tensor<4096x512xf32>
!w = tensor<512x2048xf32>
!h = tensor<4096x2048xf32>
!row = tensor<1x4096x2048xf32>
!stack = tensor<8x4096x2048xf32>
shardfit.mesh @m = <x = 2>

// A product and its tanh are both stacked. Level 0 stacks the product alone.
// CHEAP: shardfit.empty : tensor<8x4096x2048xf32>
// CHEAP-NOT: shardfit.empty
// CHEAP: scf.for
// CHEAP: stablehlo.dot_general
// CHEAP: scf.for
// CHEAP-NOT: stablehlo.dot_general
// CHEAP: stablehlo.tanh
// CHEAP-NOT: stablehlo.dot_general

// The leanest level stacks only the narrow state, of which each of the two replicas keeps half.
// DEVICE-NOT: tensor<8x4096x2048xf32>
// DEVICE: shardfit.empty : tensor<8x1048576xf32>
// DEVICE: scf.for
// DEVICE: shardfit.axis_index
// DEVICE: scf.for
// DEVICE: shardfit.all_gather {{.*}} -> tensor<2097152xf32>
// DEVICE: stablehlo.dot_general
// DEVICE: stablehlo.tanh

// Where the host has room, the stack is there, and is read from its last row down.
// HOST: shardfit.empty on_host
// HOST: %[[FORWARD:.*]]:2 = scf.for %[[UP:arg[0-9]+]] = %
// HOST: shardfit.download_rows {{.*}} at %[[UP]]
// HOST: scf.for %[[DOWN:arg[0-9]+]] = %
// HOST: %[[LAST:.*]] = arith.constant 7
// HOST: %[[ROW:.*]] = arith.subi %[[LAST]], %[[DOWN]]
// HOST: shardfit.upload_rows %[[FORWARD]]#1 at %[[ROW]]
func.func @main(%x: !x, %w: !w, %g: !h) -> (!x, !h) {
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %last = stablehlo.constant dense<7> : !i
  %count = stablehlo.constant dense<8> : !i
  %zeros = stablehlo.constant dense<0.0> : !stack
  %forward:4 = stablehlo.while(%n = %zero, %state = %x, %products = %zeros, %tanhs = %zeros) : !i, !x, !stack, !stack
  cond {
    %again = stablehlo.compare LT, %n, %count : (!i, !i) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %product = stablehlo.dot_general %state, %w, contracting_dims = [1] x [0] : (!x, !w) -> !h
    %tanh = stablehlo.tanh %product : !h
    %0 = stablehlo.reshape %product : (!h) -> !row
    %1 = stablehlo.reshape %tanh : (!h) -> !row
    %2 = stablehlo.dynamic_update_slice %products, %0, %n, %zero, %zero : (!stack, !row, !i, !i, !i) -> !stack
    %3 = stablehlo.dynamic_update_slice %tanhs, %1, %n, %zero, %zero : (!stack, !row, !i, !i, !i) -> !stack
    %4 = stablehlo.dot_general %tanh, %w, contracting_dims = [1] x [1] : (!h, !w) -> !x
    %next = stablehlo.add %n, %one : !i
    stablehlo.return %next, %4, %2, %3 : !i, !x, !stack, !stack
  }
  %backward:2 = stablehlo.while(%n = %zero, %state = %g) : !i, !h
  cond {
    %again = stablehlo.compare LT, %n, %count : (!i, !i) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %at = stablehlo.subtract %last, %n : !i
    %0 = stablehlo.dynamic_slice %forward#2, %at, %zero, %zero, sizes = [1, 4096, 2048] : (!stack, !i, !i, !i) -> !row
    %1 = stablehlo.dynamic_slice %forward#3, %at, %zero, %zero, sizes = [1, 4096, 2048] : (!stack, !i, !i, !i) -> !row
    %product = stablehlo.reshape %0 : (!row) -> !h
    %tanh = stablehlo.reshape %1 : (!row) -> !h
    %2 = stablehlo.multiply %state, %tanh : !h
    %3 = stablehlo.add %2, %product : !h
    %next = stablehlo.add %n, %one : !i
    stablehlo.return %next, %3 : !i, !h
  }
  return %forward#1, %backward#1 : !x, !h
}
