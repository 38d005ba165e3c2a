// RUN: shardfit-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the mesh has two axes named "x"}}
shardfit.mesh @m = <x = 2, x = 2>

// -----

// expected-error @below {{needs at least one device}}
shardfit.mesh @m = <x = 0>

// -----

// expected-error @below {{more than 1048576 devices}}
shardfit.mesh @m = <x = 2048, y = 1024>

// -----

// expected-error @below {{device_ids must list each of the 2 devices once}}
shardfit.mesh @m = <x = 2, device_ids = [0, 0]>

// -----

// expected-error @below {{argument 0: there is no mesh named @nowhere}}
func.func private @f(tensor<8xf32> {shardfit.sharding = #shardfit.sharding<@nowhere, [{}]>})

// -----

// expected-error @below {{argument 0: is donated to 1 : i64, but there are 1 results}}
func.func private @f(tensor<8xf32> {shardfit.donated_to = 1}) -> tensor<8xf32>

// -----

// expected-error @below {{argument 1: is donated to the same result as argument 0}}
func.func private @f(tensor<f32> {shardfit.donated_to = 0}, tensor<f32> {shardfit.donated_to = 0}) -> tensor<f32>

// -----

// expected-error @below {{result 0: unknown attribute "shardfit.shardng"}}
func.func private @f() -> (tensor<f32> {shardfit.shardng})

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{mesh @m has no axis "z"; its axes are ["x", "y"]}}
  %0 = shardfit.constraint %a to <@m, [{z}, {}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{axis "x" is used twice}}
  %0 = shardfit.constraint %a to <@m, [{x}, {x}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{axis "y" is used twice}}
  %0 = shardfit.constraint %a to <@m, [{y:(1)2}, {}], replicated = {y}> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{the sub-axis (1)3 does not divide axis "y" of size 4}}
  %0 = shardfit.constraint %a to <@m, [{y:(1)3}, {}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{the sharding has rank 1, but}}
  %0 = shardfit.constraint %a to <@m, [{x}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{'?' must come last}}
  %0 = shardfit.constraint %a to <@m, [{?, x}, {}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{expected a priority such as 'p1'}}
  %0 = shardfit.constraint %a to <@m, [{x}q1, {}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{has no axis "z"}}
  %0 = shardfit.reshard %a to <@m, [{z}, {}]> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{unknown memory kind 'disk'; expected one of device, pinned_host, unpinned_host}}
  %0 = shardfit.with_memory_kind %a to disk : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{must give 'tensor<16x4xf32>'}}
  %0 = shardfit.all_gather %a over <@m, {x}> dim 0 : tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{names dimension 2 of a tensor of rank 2}}
  %0 = shardfit.all_gather %a over <@m, {x}> dim 2 : tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{cannot split 4 elements evenly among 8 devices}}
  %0 = shardfit.reduce_scatter sum %a over <@m, {x, y}> dim 1 : tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{cannot reduce 'f32' by 'xor'}}
  %0 = shardfit.all_reduce xor %a over <@m, {x}> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{must give 'tensor<4x8xf32>'}}
  %0 = shardfit.all_to_all %a over <@m, {x}> split 0 join 1 : tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{needs either 'to' or 'pairs'}}
  %0 = shardfit.permute %a over <@m, {x}> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{names rank 1 twice as a receiver}}
  %0 = shardfit.permute %a over <@m, {x}> pairs [0, 1, 1, 1] : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{needs the same axes in both groups}}
  %0 = shardfit.permute %a over <@m, {x}> to <@m, {y:(1)2}> : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{has a source of 8 elements, which is no shard of 20}}
  %0 = shardfit.exchange %a from <@m, [{x}, {}]> to <@m, [{}, {}]> shape [20, 4] offsets [0, 0] steps [0, 0] : tensor<8x4xf32> -> tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{only 'shardfit.copy_done' may use}}
  %f = shardfit.copy_start %a to device : tensor<8x4xf32>
  %0 = builtin.unrealized_conversion_cast %f : !shardfit.future<tensor<8x4xf32>> to i1
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%f: !shardfit.future<tensor<8x4xf32>>) {
  // expected-error @below {{needs the future of a 'shardfit.copy_start'}}
  %0 = shardfit.copy_done %f : tensor<8x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{cannot cut 8 elements into blocks of 3}}
  %0 = shardfit.local_slice %a dim 0 block %i : tensor<8x4xf32> -> tensor<3x4xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{must keep the rank}}
  %0 = shardfit.resize %a : tensor<8x4xf32> -> tensor<32xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  %z = shardfit.identity sum : tensor<i32>
  // expected-error @below {{cannot replace elements of}}
  %0 = shardfit.mask %a dim 0 from %i to %i else %z : tensor<8x4xf32>, tensor<i32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{cannot see 128 bytes as 64}}
  %0 = shardfit.view %a : tensor<8x4xf32> -> tensor<16xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{shapes do not give its result}}
  %0 = shardfit.matmul %a, %a : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x2xf32>
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{must yield the results of its last op}}
  %0 = shardfit.kernel %a : (tensor<8x4xf32>) -> tensor<8x4xf32> {
  ^bb0(%x: tensor<8x4xf32>):
    shardfit.yield %x : tensor<8x4xf32>
  }
  return
}

// -----

shardfit.mesh @m = <x = 2, y = 4>
func.func @f(%a: tensor<8xf32>) {
  // expected-error @below {{has blocks of 'tensor<4xf32>', not 'tensor<2xf32>'}}
  %0 = shardfit.to_manual %a by <@m, [{x}]> : tensor<8xf32> -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<8xf32>) {
  // expected-error @below {{needs a dimension of complex numbers}}
  %0 = shardfit.fft %a : tensor<8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x4xf32>, %i: index) {
  // expected-error @below {{cannot take 'tensor<1x2xf32>' as rows of 'tensor<8x4xf32>'}}
  %0 = shardfit.upload_rows %a at %i : tensor<8x4xf32> -> tensor<1x2xf32>
  return
}
