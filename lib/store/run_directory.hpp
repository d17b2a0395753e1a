// Where a run keeps what, and who may write there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

class RunDirectory {
 public:
  /// Only names the directory; nothing is read or made.
  explicit RunDirectory(Path path) : path_(std::move(path)) {}

  /// A directory under `parent`, named for `stem` and the time, that no other launch can get.
  static RunDirectory make_new(const Path& parent, const std::string& stem);

  /// Makes the directory if need be, and holds it until this object or the process ends. Throws
  /// UsageError if a live run holds it.
  void claim();
  /// Whether some process holds it now.
  bool is_claimed() const;
  /// Whether anything is there but what `claim` or a crash at the very start leaves.
  bool holds_anything() const;
  /// A config.toml alone may be the user's own, in a folder that must not be touched.
  bool holds_run() const;
  /// Whether `file`, directly in it, is the run's own.
  bool keeps(const Path& file) const;

  const Path& path() const { return path_; }
  Path config() const { return path_ / "config.toml"; }
  Path results() const { return path_ / "results.json"; }
  Path metrics() const { return path_ / "metrics.jsonl"; }
  Path events() const { return path_ / "events.out.tfevents.rltrain"; }
  /// Some of the best checkpoint's episodes, for the report to draw, under the key `figures_key`.
  Path figures() const { return path_ / "paths.json"; }
  static constexpr const char* figures_key = "paths";
  Path log() const { return path_ / "log.txt"; }
  Path checkpoints() const { return path_ / "checkpoints"; }
  Path best() const { return path_ / best_name; }
  Path last() const { return checkpoints() / "last.safetensors"; }
  Path previous() const { return checkpoints() / "previous.safetensors"; }

  /// Checkpoints as results.json names them: relative to the directory.
  static constexpr const char* best_name = "checkpoints/best.safetensors";
  static std::string step_name(std::int64_t step);

  /// The steps that have a checkpoint of their own on disk.
  std::vector<std::int64_t> saved_steps() const;
  void remove_partial_files() const;

  /// Throws Failure, naming the file, if it is absent, damaged or from a newer format.
  Value read_results() const;

 private:
  Path path_;
  std::optional<File> lock_;
};

}  // namespace rltrain
