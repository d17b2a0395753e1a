// The configs that come with rltrain.
#pragma once

#include <optional>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// The shipped configs' names, without ".toml", in alphabetical order.
Names shipped_config_names();

/// The path of a shipped config that is named as "a3c", "a3c.toml" or "configs/a3c.toml".
std::optional<Path> find_shipped_config(const Path& name);

}  // namespace rltrain
