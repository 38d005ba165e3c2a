// Microbatches gather their own weights, but not inside a branch that only some devices take.
// RUN: shardfit plan %s --sweep --json - | FileCheck %s
// RUN: %exits 1 shardfit plan %s --memory-budget 1MiB | FileCheck %s --check-prefix=LEANEST
// CHECK: "kind": "sliced"
// LEANEST: The least budget that fits

!a = tensor<512x256xf32>
!w = tensor<256x1024xf32>
!ws = tensor<128x1024xf32>
!h = tensor<512x1024xf32>
!v = tensor<512xf32>
#r = #shardfit.sharding<@m, [{x}, {}]>
shardfit.mesh @m = <x = 2>
func.func @main(%A: tensor<1024x256xf32> {shardfit.sharding = #r}, %W: !w {shardfit.sharding = #r}, %U: !w {shardfit.sharding = #r}, %flags: tensor<2xi1>) -> tensor<1024xf32> {
  %a = shardfit.to_manual %A by <@m, [{x}, {}]> : tensor<1024x256xf32> -> !a
  %ws = shardfit.to_manual %W by <@m, [{x}, {}]> : !w -> !ws
  %us = shardfit.to_manual %U by <@m, [{x}, {}]> : !w -> !ws
  %own = shardfit.to_manual %flags by <@m, [{x}]> : tensor<2xi1> -> tensor<1xi1>
  %flag = stablehlo.reshape %own : (tensor<1xi1>) -> tensor<i1>
  %w = shardfit.all_gather %ws over <@m, {x}> dim 0 : !ws -> !w
  %u = shardfit.all_gather %us over <@m, {x}> dim 0 : !ws -> !w
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = "stablehlo.if"(%flag) ({
    %h = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (!a, !w) -> !h
    %t = stablehlo.tanh %h : !h
    %o = stablehlo.dot_general %t, %u, contracting_dims = [1] x [1] : (!h, !w) -> !a
    %p = stablehlo.tanh %o : !a
    %r = stablehlo.reduce(%p init: %z) applies stablehlo.add across dimensions = [1] : (!a, tensor<f32>) -> !v
    stablehlo.return %r : !v
  }, {
    %r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [1] : (!a, tensor<f32>) -> !v
    stablehlo.return %r : !v
  }) : (tensor<i1>) -> !v
  %1 = shardfit.from_manual %0 by <@m, [{x}]> : !v -> tensor<1024xf32>
  return %1 : tensor<1024xf32>
}

