//===- Failure.h - How the stand-in refuses ---------------------*- C++ -*-===//

#ifndef SHARDFIT_STANDIN_MACHINE_FAILURE_H
#define SHARDFIT_STANDIN_MACHINE_FAILURE_H

#include <cuda.h>

#include <cstdint>
#include <sstream>
#include <string>

namespace shardfit::standin {

/// Thrown inside the stand-in, and turned into a status at each entry point.
struct Failure {
  CUresult code;
  std::string message;
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

inline std::string hex(uint64_t value) { return concat("0x", std::hex, value); }

template <typename... Parts>
[[noreturn]] void fail(CUresult code, const Parts &...parts) {
  throw Failure{code, concat(parts...)};
}

/// Refuses a bad argument.
template <typename... Parts>
void require(bool condition, const Parts &...parts) {
  if (!condition)
    fail(CUDA_ERROR_INVALID_VALUE, parts...);
}

} // namespace shardfit::standin

#endif // SHARDFIT_STANDIN_MACHINE_FAILURE_H
