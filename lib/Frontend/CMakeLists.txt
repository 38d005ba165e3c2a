add_shardfit_mlir_library(ShardfitStableHLO
  Sdy/Sdy.cpp
  StableHLO/Builders.cpp
  StableHLO/Dialect.cpp
  StableHLO/Queries.cpp
  StableHLO/RegionSyntax.cpp
  StableHLO/Syntax.cpp
  StableHLO/VerifyCompute.cpp
  StableHLO/VerifyMovement.cpp
  LINK ShardfitDialect)

add_shardfit_mlir_library(ShardfitImport
  Import/Annotations.cpp
  Import/CheckSupported.cpp
  Import/ComputePlaces.cpp
  Import/ControlFlow.cpp
  Import/Expand.cpp
  Import/Import.cpp
  Import/Inline.cpp
  Import/InverseErf.cpp
  Import/ManualRegions.cpp
  LINK ShardfitStableHLO)

add_shardfit_mlir_library(ShardfitExport Export/Collectives.cpp Export/Export.cpp
  LINK ShardfitStableHLO)
