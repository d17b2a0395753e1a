#pragma once

#include <string>

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// "rltrain VERSION (commit)"
std::string version_line();

/// The build, machine and command line, for repeating a run. Environment variables are left out:
/// they may hold secrets.
Value provenance(const Names& command_line);

}  // namespace rltrain
