#pragma once

#include <string>
#include <vector>

#include "report/markup.hpp"

namespace rltrain {

/// Rows in aligned columns, each line after `indent`.
std::string format_table(const std::vector<Names>& rows, std::string_view indent = "");
/// The same, and then the table's notes.
std::string to_text(const TextTable& table);

}  // namespace rltrain
