add_shardfit_unit_test(ShardingTests
  CostModelTest.cpp
  ExchangeTest.cpp
  HardwareTest.cpp
  ReshardDataTest.cpp
  ReshardPlannerTest.cpp
  LINK ShardfitSharding)
