#pragma once

#include <string>

#include "base/value.hpp"

namespace rltrain {

enum class ShowOrigins { no, yes };

/// A TOML document with the keys in their order, which toml++ would sort, and numbers in their
/// shortest exact form. Origins become comments.
std::string to_toml(const Value& table, ShowOrigins origins = ShowOrigins::no);

/// One value, as it would stand after `=`.
std::string to_inline_toml(const Value& value);

/// For a table's cell: strings without quotes, reals to four digits, and null as nothing.
std::string to_label(const Value& value);

}  // namespace rltrain
