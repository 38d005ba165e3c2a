//===- ByteSize.h - Sizes as people write them ------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_BYTESIZE_H
#define SHARDFIT_SUPPORT_BYTESIZE_H

#include "shardfit/Support/Result.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace shardfit {

/// Reads `1000000`, `40GiB` or `1.5 GB`, in any letter case.
Result<int64_t> parseByteSize(std::string_view text);

/// Gives `512 B`, `1.50 KiB` or `37.3 GiB`.
std::string formatByteSize(int64_t bytes);

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_BYTESIZE_H
