add_shardfit_unit_test(SupportTests FilesTest.cpp TextTest.cpp
  LINK ShardfitSupport)
