add_shardfit_library(ShardfitRuntimeCore
  BoxCopy.cpp
  CpuFeatures.cpp
  DeviceThreads.cpp
  Execute.cpp
  Exit.cpp
  Machine.cpp
  Mesh.cpp
  Placement.cpp
  ProcessGroup.cpp
  Reduce.cpp
  Routes.cpp
  SharedLibrary.cpp
  Shards.cpp
  Slots.cpp
  SpanRecorder.cpp
  StepRunner.cpp
  LINK ShardfitTensorIO Threads::Threads ${CMAKE_DL_LIBS})
