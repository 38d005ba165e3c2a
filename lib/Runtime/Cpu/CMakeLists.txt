add_shardfit_library(ShardfitRuntimeCpu
  CpuBackend.cpp
  FftPlan.cpp
  Gemm.cpp
  HostMemory.cpp
  MatmulPlan.cpp
  Rendezvous.cpp
  Scheduler.cpp
  LINK ShardfitRuntimeCore)
