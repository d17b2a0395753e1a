#include "sweep/across_tasks.hpp"

#include <algorithm>

#include "config/toml_writer.hpp"
#include "report/score_grid.hpp"

namespace rltrain {
namespace {

/// TPE and PBT try other values on each task, so only their grid points can be compared.
Value comparable_settings(const SweepDesign& design, const SweepTrial& trial) {
  using enum SweepOptions::Method;
  const bool adapts = design.options.method == tpe || design.options.method == pbt;
  Value settings = Value::table({{variant_key, trial.variant}});
  for (const auto& [key, value] :
       (adapts ? design.point_of(trial).parameters : trial.parameters).members())
    settings.set(key, value);
  return settings;
}

/// The keys that differ within some task. Any other only says which task it is.
Names contested_keys(const SweepDesign& design) {
  std::map<std::string, Value> first_of_task;
  Names keys;
  for (const SweepTrial& trial : design.trials) {
    const Value settings = comparable_settings(design, trial);
    const Value& first = first_of_task.try_emplace(trial.task, settings).first->second;
    for (const auto& [key, value] : settings.members()) {
      if (value != first.at(key) && std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace

Value rank_settings_across_tasks(const SweepDesign& design, const Ranking& ranking) {
  if (!design.has_several_tasks || !ranking.pending.empty() ||
      design.options.score == SweepOptions::Score::time)
    return {};
  const Names keys = contested_keys(design);
  if (keys.empty()) return {};

  ScoreGrid grid;
  std::map<std::string, std::size_t> rows;
  for (const RankedTrial& ranked : ranking.trials) {  // Task by task, the best first.
    if (ranked.trial->error) continue;
    if (grid.tasks.empty() || grid.tasks.back().name != ranked.trial->task)
      grid.tasks.push_back({ranked.trial->task, design.criterion.goal});
    if (ranked.rung + 1 < design.rung_count()) continue;  // It was stopped early.
    const Value all = comparable_settings(design, *ranked.trial);
    RunGroup group{Value::table(), {}, label_digits};
    for (const std::string& key : keys) group.settings.set(key, all.at(key));
    const auto [entry, is_new] =
        rows.try_emplace(to_inline_toml(drop_unset(group.settings)), rows.size());
    if (is_new) grid.rows.push_back({group.label(), group.settings, {}});
    std::vector<std::vector<ScoreGrid::Run>>& runs = grid.rows[entry->second].runs;
    if (runs.size() == grid.tasks.size()) continue;  // A better trial stands for this one.
    runs.resize(grid.tasks.size());
    for (const auto& [job, result] : ranked.search.jobs) {
      if (!result.error)
        runs.back().push_back({job.seed, result.score, metric_in(result.verdict, "baseline")});
    }
  }
  if (grid.rows.empty()) return {};
  for (ScoreGrid::Row& row : grid.rows) row.runs.resize(grid.tasks.size());
  grid.notes.emplace_back(
      "The interquartile mean of the normalised search scores, over all tasks and seeds, with [95% "
      "stratified bootstrap intervals].");
  grid.normalize(std::nullopt);
  return rank_across_tasks(grid);
}

}  // namespace rltrain
