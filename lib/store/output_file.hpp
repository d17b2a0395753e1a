#pragma once

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// Checks the output file that `option` names. Throws UsageError if its directory does not exist,
/// if it would replace a checkpoint or a file of a run or a sweep, or if its extension names a
/// format that is not among `extensions`. A name without an extension is allowed.
void check_output_path(std::string_view option, const Path& path, const Names& extensions);

/// Like `check_output_path`, for a checkpoint that is to be written. It may replace another
/// checkpoint, but not a dataset or a run's checkpoint.
void check_checkpoint_path(std::string_view option, const Path& path);

}  // namespace rltrain
