add_shardfit_library(ShardfitRuntimeCore
  BoxCopy.cpp
  CpuFeatures.cpp
  DeviceThreads.cpp
  Execute.cpp
  Machine.cpp
  Reduce.cpp
  Routes.cpp
  SharedLibrary.cpp
  Shards.cpp
  Slots.cpp
  StepRunner.cpp
  LINK ShardfitTensorIO Threads::Threads ${CMAKE_DL_LIBS})
