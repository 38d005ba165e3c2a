shardfit_dialect(Runtime shardfit_rt)
shardfit_tablegen(RuntimeOps.td RuntimeInterfaces.h.inc -gen-op-interface-decls)
shardfit_tablegen(RuntimeOps.td RuntimeInterfaces.cpp.inc -gen-op-interface-defs)
shardfit_tablegen(RuntimeOps.td shardfit_rt.md -gen-dialect-doc -dialect=shardfit_rt)
