// Loads runs from disk, and groups the runs that differ only by seed.
#pragma once

#include <vector>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

/// Keys that runs can be grouped by, besides config keys: a run's task, its sweep trial, its
/// variant, and the path under which it was found.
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
  std::vector<Evaluation> evaluations;  // On all splits, in order of step.
  std::string task;
  /// Set by `load_runs`: the name of the path that it was found under.
  std::string source{};
  /// For a run of a sweep: the content of sweep.json, and the trial's entry in it.
  std::shared_ptr<const Value> sweep{};
  const Value* trial = nullptr;

  bool is_completed() const { return status == "completed"; }
  /// The value of a config key, or of one of the four keys above. Null if it is unset.
  Value setting(const std::string& key) const;
  /// The setting of a key that stands for the task, as text. Throws UsageError if it is unset.
  std::string task_name(const std::string& key) const;

  /// The held-out score of the "best" or the "final" checkpoint, or else its score on the selection
  /// split. NaN if it has neither.
  double score(const std::string& checkpoint) const;
  /// Random play's score, or NaN.
  double baseline() const;
  Value::Array findings() const;
};

/// Throws Failure if the directory has no usable results.json.
RunRecord load_run(const Path& path);

/// All runs at or below `paths`. A run that cannot be read is left out, with a warning. Throws
/// UsageError unless all runs have the same criterion, or all that agree in the key `tasks`.
std::vector<RunRecord> load_runs(const std::vector<Path>& paths, Log& log,
                                 const std::optional<std::string>& tasks = {});

/// Of a sweep's runs, keeps only the winners' confirmation runs; or the winners' search runs, if
/// there was no confirmation. Throws UsageError if a sweep has no winner.
void keep_winners(std::vector<RunRecord>& runs);

/// For a table or a legend. A schedule with jumps is shortened to its first and last value.
std::string setting_text(const Value& value, int digits);

struct RunGroup {
  /// The config values that tell this group from the others, under dotted keys; null where unset.
  Value settings;
  std::vector<const RunRecord*> runs;
  /// The significant digits needed to distinguish these settings from the other groups' settings.
  int digits = 0;

  const std::string& task() const { return runs.front()->task; }
  std::string label() const;
};

/// Groups runs by `keys`. Without keys, groups by every key that affects training and differs
/// between the runs, and also by trial if two groups would have the same label. Duplicate runs in a
/// group are dropped, with a warning. No group has more than one task.
std::vector<RunGroup> group_runs(const std::vector<RunRecord>& runs, const Names& keys, Log& log);
/// Like `group_runs`, but a group spans the tasks, which are the values of the key `tasks`. Without
/// `keys`, it groups by those that differ within some task.
std::vector<RunGroup> group_across_tasks(const std::vector<RunRecord>& runs, Names keys,
                                         const std::string& tasks, Log& log);
/// The same for all runs that train alike, whichever other runs there are.
std::string identity_of(const RunRecord& run);
/// Like `group_runs` without keys, but each trial of a sweep gets a separate group.
std::vector<RunGroup> group_trials(const std::vector<RunRecord>& runs, Log& log);

}  // namespace rltrain
