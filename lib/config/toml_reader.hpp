#pragma once

#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Parses TOML into a table whose values carry their origins. Throws UsageError for invalid TOML.
Value parse_toml(Source source);

/// The text of a file with settings. Throws UsageError if it cannot be read, or is too large.
std::string read_config_text(const Path& path);

/// Parses a TOML file in any encoding that `decode_text` takes. A file without keys is an error.
Value read_toml_file(const Path& path, const Path& stands_in_for = {});

}  // namespace rltrain
