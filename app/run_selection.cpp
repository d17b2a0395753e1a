#include "run_selection.hpp"

#include <fmt/format.h>

#include <algorithm>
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
  return std::ranges::any_of(
      group.runs, [&](const RunRecord* run) { return run->trial != group.runs.front()->trial; });
}

}  // namespace

void RunSelection::declare(Arguments& arguments) {
  arguments.several("PATH", paths_, "Runs, sweeps, or directories that hold them");
  arguments.repeated(
      "--by", "KEY", keys_,
      "Group by this config key, or by trial, variant or path; may be repeated. By default, "
      "all keys that differ");
  arguments.flag("--winners", only_winners_,
                 "For a sweep, use only its winners' runs on fresh seeds");
}

std::vector<RunGroup> RunSelection::load(Log& log) {
  runs_ = load_runs({paths_.begin(), paths_.end()}, log);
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

  std::vector<RunGroup> groups = group_runs(runs_, keys_, log);
  if (!keys_.empty() && std::ranges::any_of(groups, pools_trials)) {
    log.warn(only_winners_ ? "a group pools several winners; another --by sets them apart"
                           : "a group pools several trials, the bad ones too; --winners keeps only "
                             "the tuned ones");
  }
  return groups;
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
