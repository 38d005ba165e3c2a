shardfit_dialect(Shardfit shardfit)
shardfit_tablegen(Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
shardfit_tablegen(Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
shardfit_tablegen(ShardfitOps.td shardfit.md -gen-dialect-doc -dialect=shardfit)
