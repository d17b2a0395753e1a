#include "env/working_directory.hpp"

#include <fmt/format.h>

#include "env/env_log.hpp"

namespace rltrain {

namespace fs = std::filesystem;

void WorkingDirectory::declare(Fields& fields) {
  fields.add("working_directory", path_,
             "Where the environment's relative file names start; a new run records its own");
}

Value WorkingDirectory::start_setting() const { return encode(path_.value_or(fs::current_path())); }

std::optional<Path> WorkingDirectory::if_elsewhere() const {
  std::error_code absent;
  if (!path_ || fs::equivalent(*path_, ".", absent)) return std::nullopt;
  if (fs::is_directory(*path_, absent)) return path_;
  warn_once(fmt::format("env.working_directory {} does not exist, so the current one is used",
                        path_->string()));
  return std::nullopt;
}

}  // namespace rltrain
