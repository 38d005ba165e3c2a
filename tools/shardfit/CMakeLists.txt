find_package(CLI11 REQUIRED)

add_executable(shardfit Calibrate.cpp Commands.cpp Probes.cpp shardfit.cpp)
shardfit_set_options(shardfit)
shardfit_use_mlir(shardfit)
# Parsing flags needs no speed, and CLI11 is slow to optimize.
set_source_files_properties(shardfit.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARDFIT_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0)
target_link_libraries(shardfit PRIVATE ShardfitDriver ShardfitRuntime CLI11::CLI11)
