!x = tensor<1024x256xf32>
!w = tensor<256x256xf32>
#rows = #shardfit.sharding<@m, [{data}, {}]>
#whole = #shardfit.sharding<@m, [{}, {}]>
shardfit.mesh @m = <data = 2>

func.func @main(%w: !w {shardfit.sharding = #whole},
                %momentum: !w {shardfit.sharding = #whole},
                %x: !x {shardfit.sharding = #rows})
    -> (!w {shardfit.sharding = #whole}, !w {shardfit.sharding = #whole}) {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (!x, !w) -> !x
  %1 = stablehlo.tanh %0 : !x
  %2 = stablehlo.dot_general %1, %w, contracting_dims = [1] x [0] : (!x, !w) -> !x
  %3 = stablehlo.tanh %2 : !x
  %4 = stablehlo.dot_general %3, %w, contracting_dims = [1] x [1] : (!x, !w) -> !x
  %5 = stablehlo.multiply %4, %1 : !x
  %gradient = stablehlo.dot_general %x, %5, contracting_dims = [0] x [0] : (!x, !x) -> !w
  %next_momentum = stablehlo.add %momentum, %gradient : !w
  %next_w = stablehlo.subtract %w, %next_momentum : !w
  return %next_w, %next_momentum : !w, !w
}
