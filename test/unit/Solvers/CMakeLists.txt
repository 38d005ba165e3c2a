add_shardfit_unit_test(SolversTests
  OffsetsTest.cpp
  OrderTest.cpp
  Programs.cpp
  ScheduleTest.cpp
  SimulatorTest.cpp
  StorageTest.cpp
  TaskGraphs.cpp
  VerifierTest.cpp
  LINK ShardfitSolvers
)
