#include "store/output_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "store/dataset/names.hpp"
#include "store/run_directory.hpp"
#include "store/safetensors.hpp"
#include "store/sweep_directory.hpp"

namespace rltrain {
namespace {

bool is_dataset(const Path& path) try {
  return parse_safetensors(open_bytes(path)).tensors.contains(dataset_names::terminals);
} catch (const Failure&) {
  return false;
}

/// Only a dataset may be written with a checkpoint's extension, and never over a checkpoint or into
/// a run's checkpoints folder.
bool may_be_checkpoint(const Path& path, const Names& extensions) {
  if (path.extension() != ".safetensors") return false;
  if (!find_name(extensions, ".safetensors")) return true;
  const Path folder = std::filesystem::absolute(path).lexically_normal().parent_path();
  if (RunDirectory(folder.parent_path()).best().parent_path() == folder &&
      RunDirectory(folder.parent_path()).holds_run())
    return true;
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  return !absent && size > 0 && !is_dataset(path);
}

bool is_protected(const Path& path, const Names& extensions) {
  const Path folder = path.parent_path();
  const SweepDirectory above(folder.parent_path().parent_path());
  return may_be_checkpoint(path, extensions) || RunDirectory(folder).owns(path) ||
         SweepDirectory(folder).owns(path) ||
         (path == above.trial_config(folder.filename()) && above.holds_sweep());
}

/// Whether an extension names a file format. The decimals of a number do not, nor does a temporary
/// file's extension, such as the ten random letters of mktemp(1).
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
  if (is_protected(path, extensions) ||
      is_protected(std::filesystem::canonical(path, absent), extensions)) {
    throw UsageError(
        fmt::format("{} {} would replace a checkpoint, or a file of a run or a sweep: name another",
                    option, path.string()));
  }
  if (const std::string extension = path.extension();
      names_format(extension) && !find_name(extensions, extension)) {
    throw UsageError(fmt::format("{} {}: this cannot write a {} file, only {}", option,
                                 path.string(), extension, join(extensions, " or ")));
  }
}

void check_checkpoint_path(std::string_view option, const Path& path) {
  if (!std::filesystem::exists(path)) return check_output_path(option, path, {".safetensors"});
  const RunDirectory above(std::filesystem::canonical(path).parent_path().parent_path());
  if (above.holds_run() || is_dataset(path)) {
    throw UsageError(fmt::format("{} {} would replace a dataset, or a file of a run: name another",
                                 option, path.string()));
  }
}

}  // namespace rltrain
