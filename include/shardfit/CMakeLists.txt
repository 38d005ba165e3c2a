add_subdirectory(Dialect/Shardfit)
add_subdirectory(Dialect/Runtime)
add_subdirectory(Frontend/StableHLO)
add_subdirectory(Frontend/Sdy)

shardfit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Shardfit)
shardfit_tablegen(Passes.td passes.md -gen-pass-doc)
