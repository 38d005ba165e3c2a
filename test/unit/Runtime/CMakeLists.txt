add_library(DoublingStep MODULE Inputs/DoublingStep.c)
shardfit_set_options(DoublingStep)

add_shardfit_unit_test(RuntimeTests
  ArtifactTest.cpp
  BackendTest.cpp
  CollectiveTest.cpp
  FftTest.cpp
  MatmulTest.cpp
  ScalarsTest.cpp
  StepTest.cpp
  TensorIOTest.cpp
  LINK ShardfitRuntime GTest::gmock)
add_dependencies(RuntimeTests DoublingStep)
target_compile_definitions(RuntimeTests PRIVATE
  SHARDFIT_DOUBLING_STEP="$<TARGET_FILE:DoublingStep>"
  SHARDFIT_TEST_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs")
