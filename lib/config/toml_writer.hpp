#pragma once

#include <string>

#include "base/value.hpp"

namespace rltrain {

enum class ShowOrigins { no, yes };

/// Writes a TOML document, with origins as comments if asked. Unlike toml++, it keeps the keys in
/// order and gives numbers their shortest exact form.
std::string to_toml(const Value& table, ShowOrigins origins = ShowOrigins::no);

/// One value, as it would stand after `=`.
std::string to_inline_toml(const Value& value);

inline constexpr int label_digits = 4;

/// Formats a value for display: strings without quotes, reals to `digits` digits, and null as "".
std::string to_label(const Value& value, int digits = label_digits);

/// The fewest significant digits, at least `label_digits`, that distinguish all reals in `settings`
/// from each other and from whole numbers.
int digits_to_tell_apart(const Value& settings);

}  // namespace rltrain
