add_shardfit_unit_test(SupportTests FilesTest.cpp TextTest.cpp TraceTest.cpp
  LINK ShardfitSupport nlohmann_json::nlohmann_json)
