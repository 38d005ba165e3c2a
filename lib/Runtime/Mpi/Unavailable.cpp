//===- Unavailable.cpp - A build without Open MPI's header ----------------===//

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Runtime/Mpi/MpiGroup.h"

using namespace shardfit;

std::unique_ptr<runtime::ProcessGroup> runtime::joinMpiGroup(double) {
  fail("this build runs in one process only: install Open MPI's header "
       "(libopenmpi-dev) and build again");
}
