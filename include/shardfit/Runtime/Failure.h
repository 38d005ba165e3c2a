//===- Failure.h - Errors inside the runtime --------------------*- C++ -*-===//
//
// The runtime throws internally. Its public functions catch, and return a
// Result.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_RUNTIME_FAILURE_H
#define SHARDFIT_RUNTIME_FAILURE_H

#include "shardfit/Support/Result.h"

#include <cstdint>
#include <new>
#include <sstream>
#include <stdexcept>

namespace shardfit::runtime {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// `1 tensor`, `2 tensors`.
inline std::string counted(uint64_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

template <typename... Parts>
[[noreturn]] void fail(const Parts &...parts) {
  throw Failure(concat(parts...));
}

template <typename... Parts>
void require(bool condition, const Parts &...otherwise) {
  if (!condition) [[unlikely]]
    fail(otherwise...);
}

template <typename T>
T unwrap(Result<T> result) {
  if (!result)
    throw Failure(result.error().message);
  return std::move(*result);
}

/// Returns what `body` returns, or what it throws after `prefix`.
template <typename Body>
auto catchFailure(const Body &body, std::string_view prefix = {}) {
  using Value = decltype(body());
  using Returned =
      Result<std::conditional_t<std::is_void_v<Value>, std::monostate, Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      body();
      return ok();
    } else {
      return Returned(body());
    }
  } catch (const std::bad_alloc &) {
    return Returned(Error{concat(prefix, "out of host memory")});
  } catch (const std::exception &failure) {
    return Returned(Error{concat(prefix, failure.what())});
  }
}

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_FAILURE_H
