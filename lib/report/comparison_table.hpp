// The document of `rltrain compare --json`, as tables.
#pragma once

#include "base/value.hpp"
#include "report/markup.hpp"

namespace rltrain {

TextTable comparison_table(const Value& document);
std::string comparison_csv(const Value& document);

}  // namespace rltrain
