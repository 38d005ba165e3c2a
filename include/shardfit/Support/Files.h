//===- Files.h - Whole-file reads and atomic writes -------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_FILES_H
#define SHARDFIT_SUPPORT_FILES_H

#include "shardfit/Support/Result.h"

#include <string>
#include <string_view>

namespace shardfit {

Result<std::string> readFile(const std::string &path);

/// Writes a temporary file beside `path` and renames it, so that a failure
/// leaves no partial file and keeps an older one. `-` is standard output, and a
/// device or pipe such as /dev/null is written directly.
Status writeFileAtomically(const std::string &path, std::string_view contents);

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_FILES_H
