#pragma once

#include <optional>

#include "base/os/file.hpp"

namespace rltrain {

/// One of the model files in an installed Gymnasium package, found without starting Python: that of
/// the environment that rltrain was built or installed in, or else of one on PYTHONPATH or PATH.
std::optional<Path> find_gymnasium_model(std::string_view file);

}  // namespace rltrain
