#pragma once

#include <string>

#include "base/value.hpp"

namespace rltrain {

/// CSV with a header, a line for each table in `rows`, and a column for each key that any of them
/// has. Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string to_csv(const Value::Array& rows);

}  // namespace rltrain
