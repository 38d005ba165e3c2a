// The program of one device, written by hand, that makes each NCCL call over a
// group of one. It lets a machine with a single GPU exercise those calls.
shardfit.mesh @m = <x = 1>

func.func @main(%a: tensor<64x32xf32>) -> tensor<64x32xf32> attributes {shardfit.partitioned} {
  %0 = stablehlo.add %a, %a : tensor<64x32xf32>
  %1 = shardfit.all_reduce sum %0 over <@m, {x}> : tensor<64x32xf32>
  %2 = shardfit.all_gather %1 over <@m, {x}> dim 0 : tensor<64x32xf32> -> tensor<64x32xf32>
  %3 = shardfit.reduce_scatter sum %2 over <@m, {x}> dim 0 : tensor<64x32xf32> -> tensor<64x32xf32>
  %4 = shardfit.all_to_all %3 over <@m, {x}> split 0 join 0 : tensor<64x32xf32> -> tensor<64x32xf32>
  %5 = shardfit.permute %4 over <@m, {x}> pairs [0, 0] : tensor<64x32xf32>
  %6 = stablehlo.multiply %5, %a : tensor<64x32xf32>
  return %6 : tensor<64x32xf32>
}
