#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rltrain {

/// The most bytes in a file of JSON, or of its lines.
inline constexpr std::size_t largest_json = std::size_t{1} << 30;

/// On one line. A number that is not finite becomes null.
std::string to_json(const Value& value);
std::string to_indented_json(const Value& value);

/// Throws Failure if `text` is not JSON.
Value parse_json(std::string_view text);

}  // namespace rltrain
