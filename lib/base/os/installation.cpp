#include "base/os/installation.hpp"

#include <optional>
#include <utility>

namespace rltrain {
namespace {

std::optional<Path>& given_executable() {
  static std::optional<Path> path;
  return path;
}

Path locate(const char* built, const char* installed) {
  const Path in_prefix = installation_prefix() / installed;
  std::error_code unreadable;
  return std::filesystem::is_directory(in_prefix, unreadable)
             ? in_prefix
             : executable_path().parent_path() / built;
}

}  // namespace

Path executable_path() {
  const std::optional<Path>& given = given_executable();
  return given ? *given : std::filesystem::read_symlink("/proc/self/exe");
}

void set_executable_path(Path path) { given_executable() = std::move(path); }

Path installation_prefix() { return executable_path().parent_path().parent_path(); }
Path modules_directory() { return locate("modules", "lib/rltrain"); }
Path shipped_configs_directory() { return locate("configs", "share/rltrain/configs"); }

}  // namespace rltrain
