#pragma once

#include <optional>

#include "base/os/file.hpp"

namespace rltrain {

/// Finds a model file in an installed Gymnasium package, without starting Python. It searches the
/// prefix that rltrain was installed or built in, then PYTHONPATH, then the prefixes on PATH.
std::optional<Path> find_gymnasium_model(std::string_view file);

}  // namespace rltrain
