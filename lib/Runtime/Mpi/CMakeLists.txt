# Only the header is used: the library is loaded under a launcher.
find_path(SHARDFIT_OPEN_MPI_INCLUDE mpi_portable_platform.h
  HINTS $ENV{MPI_HOME} /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openmpi
  PATH_SUFFIXES include openmpi)

if(SHARDFIT_OPEN_MPI_INCLUDE)
  add_shardfit_library(ShardfitRuntimeMpi
    Library.cpp
    Liveness.cpp
    MpiGroup.cpp
    LINK ShardfitRuntimeCore)
  target_include_directories(ShardfitRuntimeMpi SYSTEM PRIVATE ${SHARDFIT_OPEN_MPI_INCLUDE})
else()
  message(STATUS "No Open MPI header: the runtime runs in one process only")
  add_shardfit_library(ShardfitRuntimeMpi Unavailable.cpp LINK ShardfitRuntimeCore)
endif()
