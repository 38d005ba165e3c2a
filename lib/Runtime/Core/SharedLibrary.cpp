//===- SharedLibrary.cpp - Code loaded at run time ------------------------===//

#include "shardfit/Runtime/Core/SharedLibrary.h"

#include "shardfit/Runtime/Failure.h"

#include <cerrno>
#include <dlfcn.h>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

using namespace shardfit::runtime;

SharedLibrary::SharedLibrary(const char *name, std::string advice, Scope scope)
    : name(name), advice(std::move(advice)),
      handle(dlopen(name,
                    RTLD_NOW | RTLD_NODELETE |
                        (scope == Scope::Global ? RTLD_GLOBAL : RTLD_LOCAL))) {
  if (!handle)
    fail("cannot load ", dlerror(), "; ", this->advice);
}

bool SharedLibrary::exists(const char *name) {
  return dlopen(name, RTLD_NOW | RTLD_LOCAL) != nullptr;
}

static bool writeAll(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    if (written > 0)
      bytes.remove_prefix(written);
  }
  return true;
}

// The loader knows a library by its path, so the file stays open while it is
// loaded: another artifact must not get the same number.
SharedLibrary::SharedLibrary(std::string_view image)
    : name("the artifact"), advice("compile the program again"),
      memoryFile(memfd_create("shardfit-artifact", MFD_CLOEXEC)) {
  std::string cause;
  if (memoryFile < 0 || !writeAll(memoryFile, image)) {
    cause = std::generic_category().message(errno);
  } else {
    std::string path = concat("/proc/self/fd/", memoryFile);
    handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle)
      return;
    cause = dlerror();
    if (cause.starts_with(path + ": "))
      cause.erase(0, path.size() + 2);
  }
  if (memoryFile >= 0)
    close(memoryFile);
  fail("cannot load the artifact's code: ", cause);
}

SharedLibrary::~SharedLibrary() {
  dlclose(handle);
  if (memoryFile >= 0)
    close(memoryFile);
}

void *SharedLibrary::findAddress(const char *symbol) const {
  return dlsym(handle, symbol);
}

void SharedLibrary::failForLackOf(const char *symbol) const {
  fail(name, " has no ", symbol, "; ", advice);
}
