//===- Exit.cpp - Ending a tool without unwinding -------------------------===//

#include "shardfit/Runtime/Core/Exit.h"

#include "shardfit/Support/Files.h"

#include <array>
#include <atomic>
#include <unistd.h>

using namespace shardfit;

void runtime::announceFailure(std::string_view cause) {
  static std::atomic_flag isAnnounced;
  removeStagedFiles();
  if (isAnnounced.test_and_set() || cause.empty())
    return;
  // One write, so that the lines of several ranks do not mix.
  std::array<char, 4096> line;
  size_t size = 0;
  std::string_view clearProgress = isatty(STDERR_FILENO) ? "\r\033[K" : "";
  for (std::string_view part :
       {clearProgress, std::string_view("error: "), cause})
    size += part.copy(&line[size], line.size() - 1 - size);
  line[size++] = '\n';
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, line.data(), size);
}

void runtime::exitWithFailure(std::string_view cause) {
  announceFailure(cause);
  _exit(1);
}
