// A collective hangs if only some devices of its group reach it.
// RUN: split-file %s %t
// RUN: %exits 1 shardfit plan %t/branch.mlir | FileCheck %s --check-prefix=BRANCH
// RUN: %exits 1 shardfit plan %t/loop.mlir | FileCheck %s --check-prefix=LOOP

// Devices that differ along x still agree within each group along y.
// RUN: sed 's/sum %%a over <@m, {x}>/sum %%a over <@m, {y}>/' %t/branch.mlir | shardfit run - --target cpu

//--- branch.mlir
!t = tensor<4xf32>
shardfit.mesh @m = <x = 2, y = 2>

// BRANCH: branch.mlir:11:12: error: this all_reduce {x} could hang: the devices along {x} may differ
// BRANCH-NEXT: branch.mlir:10:8: note: it is in this branch
func.func @main(%whole: tensor<8xf32>, %flags: tensor<2xi1>) -> tensor<8xf32> {
  %a = shardfit.to_manual %whole by <@m, [{x}], replicated = {y}> : tensor<8xf32> -> !t
  %own = shardfit.to_manual %flags by <@m, [{x}], replicated = {y}> : tensor<2xi1> -> tensor<1xi1>
  %flag = stablehlo.reshape %own : (tensor<1xi1>) -> tensor<i1>
  %0 = "stablehlo.if"(%flag) ({
    %sum = shardfit.all_reduce sum %a over <@m, {x}> : !t
    stablehlo.return %sum : !t
  }, {
    stablehlo.return %a : !t
  }) : (tensor<i1>) -> !t
  %1 = shardfit.from_manual %0 by <@m, [{x}], replicated = {y}> : !t -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

//--- loop.mlir
!t = tensor<4xf32>
!i = tensor<i32>
shardfit.mesh @m = <x = 2>

// LOOP: loop.mlir:18:12: error: this all_reduce {x} could hang
// LOOP-NEXT: loop.mlir:13:10: note: it is in this loop
func.func @main(%whole: tensor<8xf32>, %counts: tensor<2xi32>) -> tensor<8xf32> {
  %a = shardfit.to_manual %whole by <@m, [{x}]> : tensor<8xf32> -> !t
  %own = shardfit.to_manual %counts by <@m, [{x}]> : tensor<2xi32> -> tensor<1xi32>
  %count = stablehlo.reshape %own : (tensor<1xi32>) -> !i
  %zero = stablehlo.constant dense<0> : !i
  %one = stablehlo.constant dense<1> : !i
  %0:2 = stablehlo.while(%n = %zero, %state = %a) : !i, !t
  cond {
    %again = stablehlo.compare LT, %n, %count : (!i, !i) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %sum = shardfit.all_reduce sum %state over <@m, {x}> : !t
    %next = stablehlo.add %n, %one : !i
    stablehlo.return %next, %sum : !i, !t
  }
  %1 = shardfit.from_manual %0#1 by <@m, [{x}]> : !t -> tensor<8xf32>
  return %1 : tensor<8xf32>
}
