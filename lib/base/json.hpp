#pragma once

#include <string>
#include <string_view>

#include "base/value.hpp"

namespace rltrain {

/// On one line. A number that is not finite becomes null.
std::string to_json(const Value& value);
std::string to_indented_json(const Value& value);

/// Throws Failure if `text` is not JSON.
Value parse_json(std::string_view text);

}  // namespace rltrain
