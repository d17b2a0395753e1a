#include "env/working_directory.hpp"

#include <fmt/format.h>

#include "base/os/env_log.hpp"

namespace rltrain {

namespace fs = std::filesystem;

void WorkingDirectory::declare(Fields& fields) {
  fields.add(
      "working_directory", path_,
      "The base of the environment's relative paths; a new run records the current directory");
}

Value WorkingDirectory::start_setting() const { return encode(path_.value_or(fs::current_path())); }

Value WorkingDirectory::anchor_assigned_files(Value options) const {
  if (options.is_table()) {
    for (const auto& [key, value] : Value::Table(options.members()))
      options.set(key, anchor_assigned_files(value));
    return options;
  }
  const bool is_assigned =
      options.origin.source != nullptr && options.origin.source->name.starts_with("--set ");
  std::error_code absent;
  if (is_assigned && options.is_string() &&
      options.string().find_first_of("./") != std::string::npos &&
      fs::exists(options.string(), absent) && if_elsewhere())
    return fs::absolute(options.string()).string();
  return options;
}

std::optional<Path> WorkingDirectory::if_elsewhere() const {
  std::error_code absent;
  if (!path_ || fs::equivalent(*path_, ".", absent)) return std::nullopt;
  if (fs::is_directory(*path_, absent)) return path_;
  warn_once(fmt::format("env.working_directory {} does not exist, so the current one is used",
                        path_->string()));
  return std::nullopt;
}

}  // namespace rltrain
