// RUN: shardfit-opt %s --split-input-file --shardfit-verify --verify-diagnostics

!device = !shardfit_rt.buffer<64, device>
!host = !shardfit_rt.buffer<64, pinned_host>
shardfit.mesh @m = <x = 1>

// The read waits for the upload.
func.func @an_event_orders_two_streams() {
  %a = shardfit_rt.argument 0 of tensor<16xf32> in <@m, [{}], pinned_host> : <64, pinned_host>
  %r = shardfit_rt.result 0 of tensor<16xf32> in <@m, [{}]> : <64, device>
  %t = shardfit_rt.temporary at 0 : <64, device>
  shardfit_rt.copy %a -> %t on upload : !host, !device
  shardfit_rt.record 0 on upload
  shardfit_rt.wait 0 on compute
  shardfit_rt.copy %t -> %r on compute : !device, !device
  return
}

// -----

!device = !shardfit_rt.buffer<64, device>
!host = !shardfit_rt.buffer<64, pinned_host>
shardfit.mesh @m = <x = 1>

// The read may start before the upload ends.
// expected-error @below {{the schedule is unsafe: no event orders the accesses}}
func.func @a_missing_wait() {
  %a = shardfit_rt.argument 0 of tensor<16xf32> in <@m, [{}], pinned_host> : <64, pinned_host>
  %r = shardfit_rt.result 0 of tensor<16xf32> in <@m, [{}]> : <64, device>
  // expected-note @below {{is this one}}
  %t = shardfit_rt.temporary at 0 : <64, device>
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %a -> %t on upload : !host, !device
  shardfit_rt.record 0 on upload
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %t -> %r on compute : !device, !device
  return
}

// -----

!device = !shardfit_rt.buffer<64, device>
!host = !shardfit_rt.buffer<64, pinned_host>
shardfit.mesh @m = <x = 1>

// The event says nothing of work that comes after its record.
// expected-error @below {{the schedule is unsafe: no event orders the accesses}}
func.func @an_early_record() {
  %a = shardfit_rt.argument 0 of tensor<16xf32> in <@m, [{}], pinned_host> : <64, pinned_host>
  %r = shardfit_rt.result 0 of tensor<16xf32> in <@m, [{}]> : <64, device>
  // expected-note @below {{is this one}}
  %t = shardfit_rt.temporary at 0 : <64, device>
  shardfit_rt.record 0 on upload
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %a -> %t on upload : !host, !device
  shardfit_rt.wait 0 on compute
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %t -> %r on compute : !device, !device
  return
}

// -----

!device = !shardfit_rt.buffer<64, device>
!host = !shardfit_rt.buffer<64, pinned_host>
shardfit.mesh @m = <x = 1>

// The first is dead before the second is written.
func.func @buffers_may_share_bytes_in_turn() {
  %a = shardfit_rt.argument 0 of tensor<16xf32> in <@m, [{}], pinned_host> : <64, pinned_host>
  %r = shardfit_rt.result 0 of tensor<16xf32> in <@m, [{}]> : <64, device>
  %t = shardfit_rt.temporary at 0 : <64, device>
  %u = shardfit_rt.temporary at 32 : <64, device>
  shardfit_rt.copy %a -> %t on compute : !host, !device
  shardfit_rt.copy %t -> %r on compute : !device, !device
  shardfit_rt.copy %a -> %u on compute : !host, !device
  shardfit_rt.copy %u -> %r on compute : !device, !device
  return
}

// -----

!device = !shardfit_rt.buffer<64, device>
!host = !shardfit_rt.buffer<64, pinned_host>
shardfit.mesh @m = <x = 1>

// The second upload overwrites half of the first, which is still to be read.
// expected-error @below {{overlap while both are live}}
func.func @live_buffers_overlap() {
  %a = shardfit_rt.argument 0 of tensor<16xf32> in <@m, [{}], pinned_host> : <64, pinned_host>
  %r = shardfit_rt.result 0 of tensor<16xf32> in <@m, [{}]> : <64, device>
  // expected-note @below {{is this one}}
  %t = shardfit_rt.temporary at 0 : <64, device>
  // expected-note @below {{is this one}}
  %u = shardfit_rt.temporary at 32 : <64, device>
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %a -> %t on compute : !host, !device
  // expected-note @below {{is this 'shardfit_rt.copy'}}
  shardfit_rt.copy %a -> %u on compute : !host, !device
  shardfit_rt.copy %t -> %r on compute : !device, !device
  shardfit_rt.copy %u -> %r on compute : !device, !device
  return
}
