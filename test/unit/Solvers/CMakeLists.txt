add_shardfit_unit_test(SolversTests
  CollectivesTest.cpp
  OffsetsTest.cpp
  OrderTest.cpp
  Programs.cpp
  ScheduleTest.cpp
  SimulatorTest.cpp
  StorageTest.cpp
  TaskGraphs.cpp
  TraceTest.cpp
  VerifierTest.cpp
  LINK ShardfitSolvers
)
