#pragma once

#include "base/os/file.hpp"

namespace rltrain {

/// Checks the output file that `option` names. Throws UsageError if its directory does not exist,
/// or if it would replace a checkpoint or a file of a run or a sweep.
void check_output_path(std::string_view option, const Path& path);

}  // namespace rltrain
