#include "run_selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace rltrain {
namespace {

std::string variant_or_path(const RunRecord& run) {
  const Value variant = run.setting(variant_key);
  return variant.is_null() ? run.setting(path_key).string() : variant.string();
}

std::set<std::string> variants_of(const std::vector<RunRecord>& runs) {
  std::set<std::string> variants;
  for (const RunRecord& run : runs) {
    if (const Value variant = run.setting(variant_key); !variant.is_null())
      variants.insert(variant.string());
  }
  return variants;
}

bool pools_trials(const RunGroup& group) {
  std::map<std::string, const Value*> trials;  // By task.
  return std::ranges::any_of(group.runs, [&](const RunRecord* run) {
    return trials.try_emplace(run->task, run->trial).first->second != run->trial;
  });
}

}  // namespace

void RunSelection::declare(Arguments& arguments) {
  arguments.several("PATH", paths_, "Runs, sweeps, or directories that hold them");
  arguments.repeated(
      "--by", "KEY", keys_,
      "Group by this config key, or by trial, variant or path; may be repeated. By default, "
      "all keys that differ");
  arguments.option(
      "--tasks", "KEY", task_key_,
      "The config key, such as env.id, whose values are tasks; a group then spans them");
  arguments.option("--normalize", "FILE.csv", references_,
                   "Each task's scores for 0 and 1, as task,low,high; by default random play and "
                   "the best group");
  arguments.flag("--winners", only_winners_,
                 "For a sweep, use only its winners' runs on fresh seeds");
}

std::vector<RunGroup> RunSelection::load(Log& log) {
  if (references_ && !task_key_) throw UsageError("--normalize needs --tasks");
  runs_ = load_runs({paths_.begin(), paths_.end()}, log, task_key_);
  const std::set<std::string> variants = variants_of(runs_);
  if (only_winners_) keep_winners(runs_);
  Names left_out;
  std::ranges::set_difference(variants, variants_of(runs_), std::back_inserter(left_out));
  if (!left_out.empty() && find_name(keys_, variant_key)) {
    log.warn(
        fmt::format("--winners leaves out the variants that won nothing: {}; with sweep.by = "
                    "[\"variant\"], each has a winner",
                    join(left_out)));
  }

  std::vector<RunGroup> groups =
      task_key_ ? group_across_tasks(runs_, keys_, *task_key_, log) : group_runs(runs_, keys_, log);
  if (!keys_.empty() && std::ranges::any_of(groups, pools_trials)) {
    log.warn(only_winners_ ? "a group pools several winners; another --by sets them apart"
                           : "a group pools several trials, the bad ones too; --winners keeps only "
                             "the tuned ones");
  }
  return groups;
}

ScoreGrid RunSelection::score_grid(const std::vector<RunGroup>& groups,
                                   const std::string& score) const {
  ScoreGrid grid = make_score_grid(groups, task_key_.value(), score);
  grid.normalize(references_);
  if (!grid.tasks.empty()) return grid;
  throw UsageError(
      fmt::format("no task has a scale. {}\n  give each one's low and high with --normalize",
                  join(grid.left_out, " ")));
}

Names RunSelection::names_of(const std::vector<RunGroup>& groups) const {
  Names names, labels;
  bool is_named = std::ranges::all_of(
      keys_, [](const std::string& key) { return key == variant_key || key == path_key; });
  for (const RunGroup& group : groups) {
    names.push_back(variant_or_path(*group.runs.front()));
    labels.push_back(group.label());
    is_named &= std::ranges::all_of(
        group.runs, [&](const RunRecord* run) { return variant_or_path(*run) == names.back(); });
  }
  return is_named && std::set(names.begin(), names.end()).size() == names.size() ? names : labels;
}

}  // namespace rltrain
