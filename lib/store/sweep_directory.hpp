// The layout of a sweep's directory.
#pragma once

#include <cstdint>
#include <string>

#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

class SweepDirectory {
 public:
  explicit SweepDirectory(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  /// Also true of a sweep that has lost its sweep.json.
  bool holds_sweep() const;
  /// Throws Failure, naming sweep.json and how to rebuild it, if that is absent, damaged or newer.
  Value read_summary() const;
  /// Throws UsageError if it holds anything else.
  void require_empty_or_sweep() const;
  /// The sweep's config, if `rltrain auto` wrote it.
  Path race() const { return path_ / "auto.toml"; }
  Path summary() const { return path_ / "sweep.json"; }
  Path table() const { return path_ / "trials.csv"; }
  /// The lock file, held while sweep.json and trials.csv are updated.
  Path lock() const { return path_ / ".lock"; }
  /// Whether `file` is one of the sweep's own top-level files.
  bool owns(const Path& file) const {
    const bool is_winner = file.stem().string().starts_with("best") && file.extension() == ".toml";
    return (is_winner || file == summary() || file == table() || file == lock() ||
            file == race()) &&
           holds_sweep();
  }

  Path trials() const { return path_ / "trials"; }
  Path trial(const std::string& name) const { return trials() / name; }
  /// Exists only for a trial that was proposed from other trials' results.
  Path proposal(const std::string& name) const { return trial(name) / "proposal.json"; }
  Path trial_config(const std::string& name) const { return trial(name) / "config.toml"; }
  Path run(const std::string& name, std::int64_t seed) const {
    return trial(name) / ("seed-" + std::to_string(seed));
  }

 private:
  Path path_;
};

/// The `best` of a sweep's summary; or each group's `best`, for a sweep over several tasks.
Value::Array winners_of(const Value& summary);

}  // namespace rltrain
