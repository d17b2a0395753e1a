// Loads runs from disk, and groups those that differ only by seed.
#pragma once

#include <vector>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

struct RunRecord {
  Path path;
  /// The status in results.json; or `RunDirectory::unfinished_status` if that is "running"; or
  /// "paused" if `run.stop_at` ended it before the other runs.
  std::string status;
  Value results;
  Criterion criterion;
  /// The evaluations on the selection split, in order of step.
  std::vector<Evaluation> curve;

  bool is_completed() const { return status == "completed"; }
};

/// Throws Failure if the directory has no usable results.json.
RunRecord load_run(const Path& path);

/// All runs at or below `paths`. One that cannot be read is left out, with a warning. Throws
/// UsageError unless they are all scored alike.
std::vector<RunRecord> load_runs(const std::vector<Path>& paths, Log& log);

struct RunGroup {
  /// The config values that tell this group from the others, under dotted keys; null where unset.
  Value settings;
  std::vector<const RunRecord*> runs;

  std::string label() const;
};

/// Groups runs by `keys`, or if there are none, by every key that affects training and in which the
/// runs differ.
std::vector<RunGroup> group_runs(const std::vector<RunRecord>& runs, const Names& keys);

}  // namespace rltrain
