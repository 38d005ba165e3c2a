add_shardfit_mlir_library(ShardfitReport CountWork.cpp Json.cpp Plan.cpp Text.cpp
  LINK ShardfitTransforms nlohmann_json::nlohmann_json)
