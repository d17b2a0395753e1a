#include "base/os/installation.hpp"

namespace rltrain {
namespace {

Path locate(const char* built, const char* installed) {
  const Path in_prefix = installation_prefix() / installed;
  std::error_code unreadable;
  return std::filesystem::is_directory(in_prefix, unreadable)
             ? in_prefix
             : executable_path().parent_path() / built;
}

}  // namespace

Path executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }
Path installation_prefix() { return executable_path().parent_path().parent_path(); }
Path modules_directory() { return locate("modules", "lib/rltrain"); }
Path shipped_configs_directory() { return locate("configs", "share/rltrain/configs"); }

}  // namespace rltrain
