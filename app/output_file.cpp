#include "output_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"

namespace rltrain {
namespace {

bool is_protected(const Path& path) {
  const Path folder = path.parent_path();
  const SweepDirectory above(folder.parent_path().parent_path());
  return path.extension() == ".safetensors" || RunDirectory(folder).owns(path) ||
         SweepDirectory(folder).owns(path) ||
         (path == above.trial_config(folder.filename()) && above.holds_sweep());
}

/// The end of a number names none, nor does the extension of a temporary file, such as the ten
/// random letters of mktemp(1).
bool names_format(std::string_view extension) {
  return extension.size() > 1 && extension.size() <= 10 && extension != ".tmp" &&
         (extension[1] < '0' || extension[1] > '9');
}

}  // namespace

void check_output_path(std::string_view option, const Path& path, const Names& extensions) {
  std::error_code absent;
  if (path.empty()) throw UsageError(fmt::format("{} is empty: name a file", option));
  if (!std::filesystem::is_directory(std::filesystem::absolute(path).parent_path(), absent)) {
    throw UsageError(fmt::format("{} {}: there is no directory {}", option, path.string(),
                                 path.parent_path().string()));
  }
  if (is_protected(path) || is_protected(std::filesystem::canonical(path, absent))) {
    throw UsageError(
        fmt::format("{} {} would replace a checkpoint, or a file of a run or a sweep: name another",
                    option, path.string()));
  }
  if (const std::string extension = path.extension();
      names_format(extension) && !find_name(extensions, extension)) {
    throw UsageError(fmt::format("{} {}: this cannot write a {} file, only {}", option,
                                 path.string(), extension, extensions.front()));
  }
}

}  // namespace rltrain
