//===- Exit.h - Ending a tool without unwinding -----------------*- C++ -*-===//
//
// Both functions are safe in a signal handler, and on any thread.
//
//===----------------------------------------------------------------------===//

#ifndef SHARDFIT_RUNTIME_CORE_EXIT_H
#define SHARDFIT_RUNTIME_CORE_EXIT_H

#include <string_view>

namespace shardfit::runtime {

/// Removes staged files and prints `error: <cause>`, unless the cause is empty
/// or this has been called before.
void announceFailure(std::string_view cause);

/// The same, and then exits with 1.
[[noreturn]] void exitWithFailure(std::string_view cause);

} // namespace shardfit::runtime

#endif // SHARDFIT_RUNTIME_CORE_EXIT_H
