//===- Launcher.cpp - What mpirun says about this process -----------------===//

#include "shardfit/Runtime/Launcher.h"

#include <algorithm>
#include <cstdlib>

using namespace shardfit;

static int64_t readCount(const char *name, int64_t least) {
  const char *text = std::getenv(name);
  return text ? std::max<int64_t>(std::strtoll(text, nullptr, 10), least)
              : least;
}

Launch Launch::detect() {
  return {readCount("OMPI_COMM_WORLD_RANK", 0),
          readCount("OMPI_COMM_WORLD_SIZE", 1),
          readCount("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
}

int64_t Launch::devicesHere(int64_t deviceCount) const {
  return deviceCount / ranks * ranksHere +
         std::min(deviceCount % ranks, ranksHere);
}
