#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rltrain {

/// The size limit, in bytes, for a JSON or JSON Lines file.
inline constexpr std::size_t largest_json = std::size_t{1} << 30;

/// Serializes to one line. A number that is not finite becomes null.
std::string to_json(const Value& value);
std::string to_indented_json(const Value& value);

/// Throws Failure if `text` is not JSON.
Value parse_json(std::string_view text);

}  // namespace rltrain
