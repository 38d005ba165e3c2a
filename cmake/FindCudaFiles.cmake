# Finds the few CUDA files that the build uses. Nothing links a CUDA library,
# and all of this is optional for the CPU target.
#
#   SHARDFIT_HAVE_CUDA          the driver, cuBLASLt and NCCL headers were found
#   SHARDFIT_CUDA_INCLUDE_DIRS  where they are
#   SHARDFIT_LIBDEVICE          the bitcode of CUDA's math functions
#   SHARDFIT_PTXAS              the PTX assembler, for tests

set(SHARDFIT_CUDA_ROOTS "" CACHE STRING "Folders that hold CUDA and NCCL")
set(roots ${SHARDFIT_CUDA_ROOTS} $ENV{CUDA_HOME} /usr/local/cuda)

find_path(SHARDFIT_CUDA_INCLUDE cudaTypedefs.h HINTS ${roots} PATH_SUFFIXES include)
find_path(SHARDFIT_CUBLAS_INCLUDE cublasLt.h HINTS ${roots} PATH_SUFFIXES include)
find_path(SHARDFIT_NCCL_INCLUDE nccl.h HINTS ${roots} PATH_SUFFIXES include)
find_file(SHARDFIT_LIBDEVICE libdevice.10.bc HINTS ${roots} PATH_SUFFIXES nvvm/libdevice)
find_program(SHARDFIT_PTXAS ptxas HINTS ${roots} PATH_SUFFIXES bin)

if(SHARDFIT_CUDA_INCLUDE AND SHARDFIT_CUBLAS_INCLUDE AND SHARDFIT_NCCL_INCLUDE)
  set(SHARDFIT_HAVE_CUDA ON)
  set(SHARDFIT_CUDA_INCLUDE_DIRS
    ${SHARDFIT_CUDA_INCLUDE} ${SHARDFIT_CUBLAS_INCLUDE} ${SHARDFIT_NCCL_INCLUDE})
else()
  set(SHARDFIT_HAVE_CUDA OFF)
  message(STATUS "No CUDA or NCCL headers: the runtime gets the CPU back end only")
endif()
