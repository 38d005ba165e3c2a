add_subdirectory(Support)
add_subdirectory(Sharding)
add_subdirectory(Solvers)
add_subdirectory(Runtime)
