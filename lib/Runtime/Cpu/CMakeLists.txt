add_shardfit_library(ShardfitRuntimeCpu
  CpuBackend.cpp
  Gemm.cpp
  HostMemory.cpp
  MatmulPlan.cpp
  Rendezvous.cpp
  Scheduler.cpp
  LINK ShardfitRuntimeCore)
