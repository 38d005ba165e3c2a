find_package(CLI11 REQUIRED)

add_executable(shardfit-run shardfit-run.cpp)
shardfit_set_options(shardfit-run)
target_compile_definitions(shardfit-run PRIVATE SHARDFIT_VERSION="${PROJECT_VERSION}")
# Parsing flags needs no speed, and CLI11 is slow to optimize.
target_compile_options(shardfit-run PRIVATE -O0)
target_link_libraries(shardfit-run PRIVATE ShardfitRuntime CLI11::CLI11)
