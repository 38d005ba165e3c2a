# The core knows no payload dialect.
add_shardfit_mlir_library(ShardfitTransforms
  Blocks.cpp
  Fit/BlockTasks.cpp
  Fit/Bufferize.cpp
  Fit/Fit.cpp
  Fit/RuntimeCalls.cpp
  Fuse/Fuse.cpp
  Fuse/FusionPlan.cpp
  Partition/Partition.cpp
  Partition/ReshardSteps.cpp
  Propagate/FactorGraph.cpp
  Propagate/MemoryKinds.cpp
  Propagate/Propagate.cpp
  Reshard/Causes.cpp
  Reshard/Lookahead.cpp
  Reshard/Reshard.cpp
  Reshard/SplitChooser.cpp
  Reshard/Versions.cpp
  Schedule/OpPricer.cpp
  Schedule/Schedule.cpp
  Schedule/StreamModel.cpp
  Schedule/Verify.cpp
  LINK ShardfitArtifact ShardfitRules ShardfitSolvers)

add_shardfit_mlir_library(ShardfitSimplify
  Simplify/Algebra.cpp
  Simplify/Collectives.cpp
  Simplify/HostSlices.cpp
  Simplify/Matmul.cpp
  Simplify/Simplify.cpp
  LINK ShardfitRuntimeDialect ShardfitStableHLO)
