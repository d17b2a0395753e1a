// Turns a TOML parse error into a message that names the likely cause.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The error to show when the parser stops at `origin`'s line and `column` with `description`.
UsageError diagnose_toml(const Origin& origin, std::size_t column, std::string_view description);

}  // namespace rltrain
