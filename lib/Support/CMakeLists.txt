add_shardfit_library(ShardfitSupport
  ByteSize.cpp
  ElementType.cpp
  Files.cpp
  Text.cpp
  Trace.cpp)
target_link_libraries(ShardfitSupport PRIVATE nlohmann_json::nlohmann_json)
