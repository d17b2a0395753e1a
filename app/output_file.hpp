#pragma once

#include "base/file.hpp"

namespace rltrain {

/// Throws UsageError if writing `path`, as `option` asks, would replace a checkpoint or what a run
/// or a sweep keeps.
void require_expendable(std::string_view option, const Path& path);

}  // namespace rltrain
