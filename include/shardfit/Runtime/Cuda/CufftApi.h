//===- CufftApi.h - The part of cuFFT that is used --------------*- C++ -*-===//
//
// cuFFT's header comes only with the library, a large download that a build
// should not need. Where the header is present, the compiler checks these
// functions against it.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_RUNTIME_CUDA_CUFFTAPI_H
#define SHARDFIT_RUNTIME_CUDA_CUFFTAPI_H

#include <cuComplex.h>
#include <driver_types.h>

// NOLINTBEGIN(readability-identifier-naming): cuFFT's names.
#if __has_include(<cufft.h>)
#include <cufft.h>
#else
enum cufftResult : unsigned {
  CUFFT_SUCCESS = 0,
  CUFFT_INVALID_PLAN = 1,
  CUFFT_ALLOC_FAILED = 2,
  CUFFT_INVALID_VALUE = 4,
  CUFFT_INTERNAL_ERROR = 5,
  CUFFT_EXEC_FAILED = 6,
  CUFFT_SETUP_FAILED = 7,
  CUFFT_INVALID_SIZE = 8,
  CUFFT_NOT_SUPPORTED = 16
};
enum cufftType : unsigned { CUFFT_C2C = 0x29, CUFFT_Z2Z = 0x69 };
constexpr int CUFFT_FORWARD = -1, CUFFT_INVERSE = 1;
using cufftHandle = int;
#endif
// NOLINTEND(readability-identifier-naming)

extern "C" {
cufftResult cufftCreate(cufftHandle *);
cufftResult cufftDestroy(cufftHandle);
cufftResult cufftSetAutoAllocation(cufftHandle, int);
cufftResult cufftMakePlanMany64(cufftHandle, int rank, long long *lengths,
                                long long *sourceShape, long long sourceStride,
                                long long sourceDistance,
                                long long *targetShape, long long targetStride,
                                long long targetDistance, cufftType,
                                long long batch, size_t *workBytes);
cufftResult cufftSetWorkArea(cufftHandle, void *);
cufftResult cufftSetStream(cufftHandle, cudaStream_t);
cufftResult cufftExecC2C(cufftHandle, cuComplex *source, cuComplex *target,
                         int direction);
cufftResult cufftExecZ2Z(cufftHandle, cuDoubleComplex *source,
                         cuDoubleComplex *target, int direction);
}

#endif // SHARDFIT_RUNTIME_CUDA_CUFFTAPI_H
