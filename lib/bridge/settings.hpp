// Prepares a config's settings for Python.
#pragma once

#include "base/os/file.hpp"
#include "config/codec.hpp"

namespace rltrain {

inline constexpr const char* default_python = "python3";

/// The directory of the file that holds the setting, then the working directory.
std::vector<Path> directories_around(const Setting& setting);

/// JSON has no infinity, so such a number travels as { "<float>": "inf" }.
Value encode_non_finite(Value value);

}  // namespace rltrain
