#include "env/mujoco/models.hpp"

#include <cstdlib>
#include <set>
#include <vector>

#include "base/os/installation.hpp"
#include "base/text/strings.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

Names entries_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? split(value, ':') : Names();
}

void add_package_directories(const Path& prefix, std::vector<Path>& directories) {
  std::set<Path> versions;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(prefix / "lib", absent)) {
    if (entry.path().filename().string().starts_with("python3")) versions.insert(entry.path());
  }
  for (const Path& version : versions) {
    directories.push_back(version / "site-packages");
    directories.push_back(version / "dist-packages");
  }
}

}  // namespace

std::optional<Path> find_gymnasium_model(std::string_view file) {
  std::vector<Path> directories;
  add_package_directories(modules_directory() / "runtime", directories);
  add_package_directories(installation_prefix(), directories);
  // Where MuJoCo was found when building, if it was.
  if (const Path built_with = RLTRAIN_MUJOCO_PREFIX; !built_with.empty())
    add_package_directories(built_with, directories);
  for (const std::string& entry : entries_of("PYTHONPATH")) directories.emplace_back(entry);
  for (const std::string& entry : entries_of("PATH"))
    add_package_directories(Path(entry) / "..", directories);
  for (const Path& directory : directories) {
    const Path model = directory / "gymnasium/envs/mujoco/assets" / file;
    if (std::error_code unreadable; fs::exists(model, unreadable)) return fs::canonical(model);
  }
  return std::nullopt;
}

}  // namespace rltrain
