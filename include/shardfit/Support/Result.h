//===- Result.h - Errors as values, without LLVM ----------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_RESULT_H
#define SHARDFIT_SUPPORT_RESULT_H

#include <string>
#include <utility>
#include <variant>

namespace shardfit {

/// A message for the user: lower case, no full stop, naming the culprit.
struct Error {
  std::string message;
};

/// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return std::get<0>(state); }
  const T &operator*() const { return std::get<0>(state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return std::get<1>(state); }

private:
  std::variant<T, Error> state;
};

using Status = Result<std::monostate>;
inline Status ok() { return std::monostate(); }

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_RESULT_H
