#pragma once

#include <string>

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// "rltrain 0.1.0 (commit)"
std::string version_line();

/// What it takes to repeat a run. The process's environment is left out: it may hold secrets.
Value provenance(const Names& command_line);

}  // namespace rltrain
