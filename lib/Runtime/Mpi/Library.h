//===- Library.h - Open MPI, loaded at run time -----------------*- C++ -*-===//

#ifndef SHARDFIT_LIB_RUNTIME_MPI_LIBRARY_H
#define SHARDFIT_LIB_RUNTIME_MPI_LIBRARY_H

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <string_view>

#define SHARDFIT_MPI_CALLS(CALL)                                               \
  CALL(MPI_Init_thread)                                                        \
  CALL(MPI_Finalize)                                                           \
  CALL(MPI_Comm_rank)                                                          \
  CALL(MPI_Comm_size)                                                          \
  CALL(MPI_Comm_set_errhandler)                                                \
  CALL(MPI_Error_class)                                                        \
  CALL(MPI_Error_string)                                                       \
  CALL(MPI_Isend)                                                              \
  CALL(MPI_Irecv)                                                              \
  CALL(MPI_Recv)                                                               \
  CALL(MPI_Iprobe)                                                             \
  CALL(MPI_Test)                                                               \
  CALL(MPI_Testsome)                                                           \
  CALL(MPI_Get_count)

// NOLINTNEXTLINE(bugprone-macro-parentheses): declares a member.
#define SHARDFIT_DECLARE_MPI_CALL(name) decltype(&::name) name = nullptr;

namespace shardfit::runtime {

struct Mpi {
  /// Throws a Failure that says what to install.
  static Mpi load();
  /// Throws a Failure that starts with "cannot <action>".
  void check(int status, std::string_view action) const;

  // NOLINTNEXTLINE(readability-identifier-naming): MPI's names.
  SHARDFIT_MPI_CALLS(SHARDFIT_DECLARE_MPI_CALL)
  // The header's names for these are addresses in the library.
  MPI_Comm world = nullptr;
  MPI_Datatype byte = nullptr;
  MPI_Errhandler returnErrors = nullptr;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_LIB_RUNTIME_MPI_LIBRARY_H
