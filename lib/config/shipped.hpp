// The configs that come with rltrain.
#pragma once

#include <optional>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// Without ".toml", in alphabetical order.
Names shipped_config_names();

/// For "a3c", "a3c.toml" or "configs/a3c.toml".
std::optional<Path> find_shipped_config(const Path& name);

}  // namespace rltrain
