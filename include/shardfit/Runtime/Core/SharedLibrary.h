//===- SharedLibrary.h - Code loaded at run time ----------------*- C++ -*-===//

#ifndef SHARDFIT_RUNTIME_CORE_SHAREDLIBRARY_H
#define SHARDFIT_RUNTIME_CORE_SHAREDLIBRARY_H

#include <cstdint>
#include <string>
#include <string_view>

namespace shardfit::runtime {

class SharedLibrary {
public:
  enum class Scope : uint8_t { Local, Global };

  /// A system library, which stays loaded for good. `advice` ends the message
  /// if the library or one of its symbols is missing. One that loads plug-ins
  /// may need its symbols to be `Global`.
  SharedLibrary(const char *name, std::string advice,
                Scope scope = Scope::Local);
  /// An artifact's shared object, which is unloaded with this.
  explicit SharedLibrary(std::string_view image);
  ~SharedLibrary();
  SharedLibrary(const SharedLibrary &) = delete;
  SharedLibrary &operator=(const SharedLibrary &) = delete;

  static bool exists(const char *name);

  /// Null if it is missing.
  template <typename Function>
  Function *find(const char *symbol) const {
    return reinterpret_cast<Function *>(findAddress(symbol));
  }

  template <typename Function>
  void bind(Function *&function, const char *symbol) const {
    function = find<Function>(symbol);
    if (!function)
      failForLackOf(symbol);
  }

private:
  void *findAddress(const char *symbol) const;
  [[noreturn]] void failForLackOf(const char *symbol) const;

  std::string name, advice;
  void *handle = nullptr;
  int memoryFile = -1;
};

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_SHAREDLIBRARY_H
