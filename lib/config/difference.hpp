#pragma once

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The value at a dotted key, as TOML, or "unset".
std::string format_setting(const Value& config, const std::string& key);

/// The dotted keys whose values differ between two resolved configs.
Names changed_keys(const Value& before, const Value& after);

}  // namespace rltrain
