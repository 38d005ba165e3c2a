add_executable(shardfit-opt shardfit-opt.cpp)
shardfit_set_options(shardfit-opt)
shardfit_use_mlir(shardfit-opt)
set_source_files_properties(shardfit-opt.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARDFIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardfit-opt PRIVATE ShardfitDriver)
