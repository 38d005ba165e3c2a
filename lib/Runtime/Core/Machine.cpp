//===- Machine.cpp - The cores and memory of this machine -----------------===//

#include "shardfit/Runtime/Core/Machine.h"

#include "shardfit/Runtime/Failure.h"
#include "shardfit/Support/ByteSize.h"

#include <algorithm>
#include <fstream>
#include <sched.h>
#include <thread>

using namespace shardfit;
using namespace shardfit::runtime;

int64_t runtime::availableCores() {
  int64_t cores = std::thread::hardware_concurrency();
  if (cpu_set_t mask; sched_getaffinity(0, sizeof(mask), &mask) == 0)
    cores = CPU_COUNT(&mask);
  // With no limit the file starts with "max", and the read fails.
  int64_t quota = 0, period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
  return std::max<int64_t>(cores, 1);
}

std::string runtime::describeAffinity() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return {reinterpret_cast<const char *>(&mask), sizeof(mask)};
}

/// INT64_MAX if the system does not say.
static int64_t availableMemory() {
  int64_t bytes = INT64_MAX;
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;)
    if (int64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes)
      bytes = kibibytes * 1024;
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  return bytes;
}

void runtime::requireHostMemory(double bytes, std::string_view purpose) {
  int64_t available = availableMemory();
  if (bytes > static_cast<double>(available))
    fail(purpose, " would take ",
         formatByteSize(static_cast<int64_t>(std::min(bytes, 0x1p62))),
         " of host memory, but ", formatByteSize(available), " is available");
}
