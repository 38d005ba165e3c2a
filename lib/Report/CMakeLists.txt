add_subdirectory(Page)
add_shardfit_mlir_library(ShardfitReport
  CountWork.cpp
  Describe.cpp
  Json.cpp
  MeasurePlan.cpp
  PredictedTrace.cpp
  Text.cpp
  LINK ShardfitPage ShardfitTransforms nlohmann_json::nlohmann_json)
