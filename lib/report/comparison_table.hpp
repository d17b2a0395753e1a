// The document of `rltrain compare --json`, as tables.
#pragma once

#include "base/value.hpp"
#include "report/markup.hpp"

namespace rltrain {

TextTable comparison_table(const Value& document);
std::string comparison_csv(const Value& document);

/// A header and a row for each group, with a column for each of their `settings`.
TextTable table_of_settings(const Value::Array& groups);
/// "1.5 [1.2, 1.9]"
std::string format_estimate(const Value& estimate);
std::string few_seeds_note();

}  // namespace rltrain
