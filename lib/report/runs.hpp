// Loads runs from disk, and groups those that differ only by seed.
#pragma once

#include <vector>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

/// What runs can be grouped by besides their configs' keys: a sweep's trial, its variant, the path
/// under which a run was found, and its task.
inline constexpr const char* task_key = "task";
inline constexpr const char* trial_key = "trial";
inline constexpr const char* variant_key = "variant";
inline constexpr const char* path_key = "path";

struct RunRecord {
  Path path;
  /// The status in results.json; or `RunDirectory::unfinished_status` if that is "running"; or
  /// "paused" if `run.stop_at` ended it before the other runs.
  std::string status;
  Value results;
  Criterion criterion;
  /// The evaluations on the selection split, in order of step.
  std::vector<Evaluation> curve;
  std::vector<Evaluation> evaluations;  // On all splits, likewise.
  std::string task;
  /// Set by `load_runs`: the name of the path that it was found under.
  std::string source{};
  /// For a run of a sweep: the content of sweep.json, and the trial's entry in that.
  std::shared_ptr<const Value> sweep{};
  const Value* trial = nullptr;

  bool is_completed() const { return status == "completed"; }
  /// A key of the config, or one of the four above. Null if it is unset.
  Value setting(const std::string& key) const;
};

/// Throws Failure if the directory has no usable results.json.
RunRecord load_run(const Path& path);

/// All runs at or below `paths`. One that cannot be read is left out, with a warning. Throws
/// UsageError unless they are all scored alike.
std::vector<RunRecord> load_runs(const std::vector<Path>& paths, Log& log);

/// Removes a sweep's runs but for those that confirmed a winner; or without confirmation, but for
/// the winners' own. Throws UsageError if a sweep has no winner.
void keep_winners(std::vector<RunRecord>& runs);

/// For a table or a legend. A schedule with jumps is shortened to its first and last value.
std::string setting_text(const Value& value, int digits);

struct RunGroup {
  /// The config values that tell this group from the others, under dotted keys; null where unset.
  Value settings;
  std::vector<const RunRecord*> runs;
  /// As many as tell these settings from the other groups'.
  int digits = 0;

  const std::string& task() const { return runs.front()->task; }
  std::string label() const;
};

/// Groups runs by `keys`, or if there are none, by every key that affects training and in which the
/// runs differ; and then by trial too, if two groups would have the same label. A group keeps one
/// of any runs that are copies of each other, with a warning. No group has more than one task.
std::vector<RunGroup> group_runs(const std::vector<RunRecord>& runs, const Names& keys, Log& log);
/// The same without keys, but no trial of a sweep shares its group with other runs.
std::vector<RunGroup> group_trials(const std::vector<RunRecord>& runs, Log& log);

}  // namespace rltrain
