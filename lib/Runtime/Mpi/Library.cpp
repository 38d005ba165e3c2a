//===- Library.cpp - Open MPI, loaded at run time -------------------------===//

#include "Library.h"

#include "shardfit/Runtime/Core/SharedLibrary.h"
#include "shardfit/Runtime/Failure.h"

#include <array>

using namespace shardfit::runtime;

// NOLINTNEXTLINE(bugprone-macro-parentheses): names a member.
#define SHARDFIT_BIND_CALL(name) library.bind(table.name, #name);

Mpi Mpi::load() {
  SharedLibrary library("libmpi.so.40",
                        "several processes need Open MPI 4 or newer "
                        "(openmpi-bin) on LD_LIBRARY_PATH",
                        SharedLibrary::Scope::Global);
  Mpi table;
  SHARDFIT_MPI_CALLS(SHARDFIT_BIND_CALL)
  library.bind(table.world, "ompi_mpi_comm_world");
  library.bind(table.byte, "ompi_mpi_byte");
  library.bind(table.returnErrors, "ompi_mpi_errors_return");
  return table;
}

void Mpi::check(int status, std::string_view action) const {
  if (status == MPI_SUCCESS)
    return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("cannot ", action, ": MPI reports ", text.data());
}
