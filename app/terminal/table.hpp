#pragma once

#include <string>
#include <vector>

#include "base/text/strings.hpp"

namespace rltrain {

/// Rows in aligned columns, each line after `indent`.
std::string format_table(const std::vector<Names>& rows, std::string_view indent = "");

}  // namespace rltrain
