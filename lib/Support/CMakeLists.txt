add_shardfit_library(ShardfitSupport
  ByteSize.cpp
  ElementType.cpp
  Files.cpp
  Text.cpp)
