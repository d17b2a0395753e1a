#include "config/shipped.hpp"

#include <algorithm>

#include "base/os/installation.hpp"

namespace rltrain {

Names shipped_config_names() {
  Names names;
  std::error_code absent;
  for (const Path& path :
       std::filesystem::directory_iterator(shipped_configs_directory(), absent)) {
    if (path.extension() == ".toml") names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

std::optional<Path> find_shipped_config(const Path& name) {
  if (name.has_parent_path() && name.parent_path() != "configs") return std::nullopt;
  if (name.has_extension() && name.extension() != ".toml") return std::nullopt;
  const Path path = shipped_configs_directory() / name.stem().concat(".toml");
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) ? std::optional(path) : std::nullopt;
}

}  // namespace rltrain
