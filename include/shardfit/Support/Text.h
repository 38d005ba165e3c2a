//===- Text.h - Helpers for what people type --------------------*- C++ -*-===//

#ifndef SHARDFIT_SUPPORT_TEXT_H
#define SHARDFIT_SUPPORT_TEXT_H

#include <span>
#include <string>
#include <string_view>

namespace shardfit {

std::string toLower(std::string_view text);
/// Drops white space from both ends.
std::string_view trim(std::string_view text);

/// The candidate that the fewest edits make of `name`, whatever the letter
/// case. Empty if there are no candidates.
std::string_view nearestName(std::string_view name,
                             std::span<const std::string_view> candidates);

} // namespace shardfit

#endif // SHARDFIT_SUPPORT_TEXT_H
