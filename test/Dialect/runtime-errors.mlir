// RUN: shardfit-opt %s --split-input-file --verify-diagnostics

!buffer = !shardfit_rt.buffer<32, device>
func.func @missing_kernel(%a: !buffer) {
  // expected-error @below {{names no kernel: @nowhere}}
  shardfit_rt.launch @nowhere() -> (%a) on compute : !buffer
  return
}

// -----

!buffer = !shardfit_rt.buffer<32, device>
func.func private @kernel(tensor<8xf32>) -> tensor<8xf32>
func.func @missing_operand(%a: !buffer) {
  // expected-error @below {{does not match its kernel's signature}}
  shardfit_rt.launch @kernel() -> (%a) on compute : !buffer
  return
}

// -----

!buffer = !shardfit_rt.buffer<32, device>
func.func private @kernel() -> tensor<9xf32>
func.func @short_buffer(%a: !buffer) {
  // expected-error @below {{has a buffer of another size than the kernel's tensor}}
  shardfit_rt.launch @kernel() -> (%a) on compute : !buffer
  return
}

// -----

!buffer = !shardfit_rt.buffer<32, device>
func.func private @kernel(tensor<8xf32>) -> tensor<8xf32>
func.func @undeclared_alias(%a: !buffer) {
  // expected-error @below {{disagree on whether result 0 overwrites argument 0}}
  shardfit_rt.launch @kernel(%a) -> (%a) on compute : !buffer, !buffer
  return
}

// -----

!buffer = !shardfit_rt.buffer<32, device>
func.func private @kernel(tensor<8xf32>) -> (tensor<8xf32> {shardfit_rt.overwrites = 0})
func.func @missing_alias(%a: !buffer, %b: !buffer) {
  // expected-error @below {{disagree on whether result 0 overwrites argument 0}}
  shardfit_rt.launch @kernel(%a) -> (%b) on compute : !buffer, !buffer
  return
}

// -----

func.func @copy_of_another_size(%a: !shardfit_rt.buffer<32, device>, %b: !shardfit_rt.buffer<16, device>) {
  // expected-error @below {{needs buffers of one size}}
  shardfit_rt.copy %a -> %b on compute : !shardfit_rt.buffer<32, device>, !shardfit_rt.buffer<16, device>
  return
}

// -----

!buffer = !shardfit_rt.buffer<16, device>
func.func @product_without_a_batch(%a: !buffer, %b: !buffer) {
  // expected-error @below {{with exactly 4 elements}}
  shardfit_rt.matmul %a, %a -> %b sizes [2, 2, 2] of f32 into f32 on compute : !buffer, !buffer, !buffer
  return
}

// -----

func.func @unknown_stream() {
  // expected-error @below {{unknown stream 'sideways'; expected one of compute, node, network, upload, download}}
  shardfit_rt.record 0 on sideways
  return
}

// -----

func.func @negative_event() {
  // expected-error @below {{whose value is non-negative}}
  shardfit_rt.wait -1 on compute
  return
}
