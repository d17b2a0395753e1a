#pragma once

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The value at a dotted key, as TOML, or "unset".
std::string format_setting(const Value& config, const std::string& key);

/// The dotted keys whose values differ between two resolved configs.
Names changed_keys(const Value& before, const Value& after);

/// "run.seed (1 there, 2 here)": a key with its values in a saved config and in a given one.
std::string describe_change(const std::string& key, const Value& saved, const Value& given);

/// `describe_change` for each key that differs. Empty if none does.
Names describe_changes(const Value& saved, const Value& given);

}  // namespace rltrain
