find_package(ZLIB REQUIRED)

add_subdirectory(Artifact)
add_subdirectory(TensorIO)
add_subdirectory(Core)
add_subdirectory(Cpu)
add_subdirectory(Cuda)

add_shardfit_library(ShardfitRuntime
  Inputs.cpp
  Run.cpp
  RunCommand.cpp
  LINK ShardfitArtifact ShardfitRuntimeCpu ShardfitRuntimeCuda)
