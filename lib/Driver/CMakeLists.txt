add_shardfit_mlir_library(ShardfitDriver
  BudgetSearch.cpp
  Compiler.cpp
  Forms.cpp
  Pipeline.cpp
  Remedies.cpp
  LINK ShardfitCodegen ShardfitExport ShardfitImport ShardfitReport
    ShardfitRestructure ShardfitSimplify ShardfitStableHLORules)
