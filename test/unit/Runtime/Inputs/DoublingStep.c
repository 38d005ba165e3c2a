/* The shared object of an artifact that doubles each of its i32 arguments. */

#include "shardfit/Runtime/Abi.h"

void twice(void *const *buffers, const int64_t *scalars, int64_t begin,
           int64_t end) {
  const int32_t *source = buffers[0];
  int32_t *target = buffers[1];
  for (int64_t i = begin; i < end; ++i)
    target[i] = 2 * source[i];
}

void shardfit_step(struct ShardfitContext *context) {
  for (int64_t i = 0; i < TENSORS; ++i) {
    const struct {
      struct ShardfitLaunch launch;
      struct ShardfitBuffer buffers[2];
    } call = {{0, 0},
              {{ShardfitFirstArgument + i, 0},
               {ShardfitFirstArgument + TENSORS + i, 0}}};
    context->calls->launch(context, &call.launch, 0);
  }
}
