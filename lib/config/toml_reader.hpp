#pragma once

#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

/// A table in which every value knows its origin. Throws UsageError if the text is not TOML.
Value parse_toml(Source source);

/// The same from a file, in any common encoding. One without a single key is an error.
Value read_toml_file(const Path& path, const Path& stands_in_for = {});

}  // namespace rltrain
