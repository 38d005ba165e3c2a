shardfit_dialect(StableHLO stablehlo)
shardfit_tablegen(StableHLOOps.td StableHLOEnums.h.inc -gen-enum-decls)
shardfit_tablegen(StableHLOOps.td StableHLOEnums.cpp.inc -gen-enum-defs)
shardfit_dialect(CHLO chlo)
