// The layout of a run's directory, and the lock that gives one process the right to write there.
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

  /// Creates a directory under `parent`, named for `stem` and the time. Concurrent launches get
  /// different directories.
  static RunDirectory make_new(const Path& parent, const std::string& stem);

  /// Creates the directory if needed, and locks it until this object or the process ends. Throws
  /// UsageError if a live run holds the lock.
  void claim();
  /// Throws Failure if the claimed directory has been deleted or moved, since another run may now
  /// be using its path.
  void require_claim() const;
  /// Whether some process holds the lock now.
  bool is_claimed() const;
  /// The locked file of a claimed directory. It is empty unless it holds a CrashNote.
  const File& lock_file() const { return *lock_; }
  /// The real status of a run whose results.json says "running": "running" if a process holds the
  /// lock, "failed" if it crashed, and otherwise "killed".
  std::string unfinished_status() const;

  /// Whether the directory holds anything besides the lock file and a half-written config.
  bool holds_anything() const;
  /// Whether this is a run's directory. A config.toml alone is not enough: the user may have
  /// written it.
  bool holds_run() const;
  /// Whether `file` is one of the run's own top-level files.
  bool owns(const Path& file) const;

  /// The directory of the sweep that this run is part of, if any.
  std::optional<Path> sweep() const;

  const Path& path() const { return path_; }
  Path config() const { return path_ / "config.toml"; }
  Path results() const { return path_ / "results.json"; }
  Path metrics() const { return path_ / "metrics.jsonl"; }
  Path events() const { return path_ / "events.out.tfevents.rltrain"; }
  /// Some of the best checkpoint's episodes, for the report to draw, under the key `figures_key`.
  Path figures() const { return path_ / "paths.json"; }
  static constexpr const char* figures_key = "paths";
  Path log() const { return path_ / "log.txt"; }
  /// While this file exists, a live run is asked to finish.
  Path stop_request() const { return path_ / ".stop"; }
  Path videos() const { return path_ / "videos"; }
  Path video(std::int64_t step) const {
    return videos() / Path(step_name(step)).filename().replace_extension(".gif");
  }
  Path checkpoints() const { return path_ / "checkpoints"; }
  Path best() const { return path_ / best_name; }
  Path last() const { return checkpoints() / "last.safetensors"; }
  Path previous() const { return checkpoints() / "previous.safetensors"; }

  /// Checkpoints as results.json names them: relative to the directory.
  static constexpr const char* best_name = "checkpoints/best.safetensors";
  static std::string step_name(std::int64_t step);

  /// The steps that have a step checkpoint on disk.
  std::vector<std::int64_t> saved_steps() const;
  void remove_partial_files() const;

  /// Throws Failure, naming the file and how to rebuild it, if it is absent, damaged or from a
  /// newer format.
  Value read_results() const;

 private:
  Path path_;
  std::optional<File> lock_;
};

}  // namespace rltrain
