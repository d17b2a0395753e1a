// Runs as they lie on disk, in groups that differ only by seed.
#pragma once

#include <vector>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

struct Run {
  Path path;
  /// As in results.json, but "killed" for a run that says it is running while nobody holds it, and
  /// "paused" for one that `run.stop_at` ended short of the others.
  std::string status;
  Value results;
  Criterion criterion;
  /// On the selection split, in order of step.
  std::vector<Evaluation> curve;

  bool is_completed() const { return status == "completed"; }
};

/// Throws Failure if the directory has no usable results.json.
Run load_run(const Path& path);

/// All runs at or below `paths`. One that cannot be read is left out, with a warning. Throws
/// UsageError unless they are all scored alike.
std::vector<Run> load_runs(const std::vector<Path>& paths, Log& log);

struct Group {
  /// The values that tell it from the other groups, under dotted keys; null where unset.
  Value settings;
  std::vector<const Run*> runs;

  std::string label() const;
};

/// By `keys`; if there are none, by every key in which the runs differ and that bears on training.
std::vector<Group> group_runs(const std::vector<Run>& runs, const Names& keys);

}  // namespace rltrain
