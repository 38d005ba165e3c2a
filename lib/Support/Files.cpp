//===- Files.cpp - Whole-file reads and atomic writes ---------------------===//

#include "shardfit/Support/Files.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace shardfit;
namespace fs = std::filesystem;

static Error failure(const std::string &verb, const std::string &path,
                     int cause) {
  std::string reason = std::generic_category().message(cause);
  reason[0] = static_cast<char>(std::tolower(reason[0]));
  return {"cannot " + verb + " '" + path + "': " + reason};
}

Result<std::string> shardfit::readFile(const std::string &path) {
  int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return failure("read", path, errno);
  std::string contents;
  struct stat status{};
  if (::fstat(file, &status) == 0 && S_ISREG(status.st_mode))
    contents.reserve(status.st_size);

  std::array<char, 1 << 16> chunk;
  int cause = 0;
  while (ssize_t count = ::read(file, chunk.data(), chunk.size())) {
    if (count > 0) {
      contents.append(chunk.data(), count);
    } else if (errno != EINTR) {
      cause = errno;
      break;
    }
  }
  ::close(file);
  if (cause != 0)
    return failure("read", path, cause);
  return contents;
}

// The functions below return 0, or the `errno` of their first failure.

static int writeAll(int file, std::string_view contents) {
  while (!contents.empty()) {
    ssize_t count = ::write(file, contents.data(), contents.size());
    if (count >= 0)
      contents.remove_prefix(count);
    else if (errno != EINTR)
      return errno;
  }
  return 0;
}

static int writeAndClose(int file, std::string_view contents) {
  int cause = writeAll(file, contents);
  return ::close(file) != 0 && cause == 0 ? errno : cause;
}

static int writeInPlace(const std::string &path, std::string_view contents) {
  int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  return file < 0 ? errno : writeAndClose(file, contents);
}

/// A rename would replace a symbolic link rather than the file behind it.
static fs::path followLinks(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code notALink;
  for (int i = 0; i < mostLinks; ++i) {
    fs::path target = fs::read_symlink(path, notALink);
    if (notALink)
      break;
    path = path.parent_path() / target;
  }
  return path;
}

static int replaceFile(const fs::path &path, std::string_view contents) {
  static std::atomic<uint64_t> serial;
  fs::path temporary;
  int file = -1;
  do {
    temporary = path.parent_path() / (".shardfit-" + std::to_string(getpid()) +
                                      "-" + std::to_string(serial++));
    file = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  0666);
  } while (file < 0 && errno == EEXIST);
  if (file < 0)
    return errno;

  struct stat older{};
  if (::stat(path.c_str(), &older) == 0)
    ::fchmod(file, older.st_mode & 0777);
  int cause = writeAndClose(file, contents);
  if (cause == 0 && ::rename(temporary.c_str(), path.c_str()) != 0)
    cause = errno;
  if (cause != 0)
    ::unlink(temporary.c_str());
  return cause;
}

Status shardfit::writeFileAtomically(const std::string &path,
                                     std::string_view contents) {
  struct stat status{};
  int cause = 0;
  // Standard output may be redirected to a file, which must not be replaced.
  if (path == "-" || path == "/dev/stdout") {
    std::fflush(stdout);
    cause = writeAll(STDOUT_FILENO, contents);
  } else if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    cause = writeInPlace(path, contents);
  } else {
    cause = replaceFile(followLinks(path), contents);
  }
  if (cause != 0)
    return failure("write", path, cause);
  return ok();
}
