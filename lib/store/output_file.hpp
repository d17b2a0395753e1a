#pragma once

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// Checks the output file that `option` names. Throws UsageError if its directory does not exist,
/// or if it would replace a checkpoint or a file of a run or a sweep, or if its extension
/// promises another format than `extensions` do. A name without an extension is allowed.
void check_output_path(std::string_view option, const Path& path, const Names& extensions);

/// The same for a checkpoint that is to be written. It may replace another, unless that is a run's.
void check_checkpoint_path(std::string_view option, const Path& path);

}  // namespace rltrain
