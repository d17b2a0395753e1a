#pragma once

#include "base/os/file.hpp"

namespace rltrain {

/// Throws UsageError if `path`, which `option` names, has no directory to be written in, or would
/// replace a checkpoint or what a run or a sweep keeps.
void require_expendable(std::string_view option, const Path& path);

}  // namespace rltrain
