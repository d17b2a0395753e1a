#include "report/score_grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "config/toml_writer.hpp"
#include "report/comparison.hpp"
#include "report/comparison_table.hpp"
#include "report/csv.hpp"

namespace rltrain {
namespace {

using GridRuns = std::vector<ScoreGrid::Run>;

std::vector<double> scaled_scores(const GridRuns& runs, Reference reference) {
  std::vector<double> scores;
  for (const ScoreGrid::Run& run : runs) scores.push_back(reference.normalize(run.score));
  return scores;
}

std::set<std::int64_t> seeds_in(const GridRuns& runs) {
  std::set<std::int64_t> seeds;
  for (const ScoreGrid::Run& run : runs) seeds.insert(run.seed);
  return seeds;
}

/// Throws Failure with the reason if there is none.
Reference random_to_best(const ScoreGrid& grid, std::size_t task) {
  const double sign = grid.tasks[task].goal == Goal::max ? 1 : -1;
  std::vector<double> baselines;
  double best = -std::numeric_limits<double>::infinity();
  for (const ScoreGrid::Row& row : grid.rows) {
    if (row.runs[task].empty()) continue;
    best = std::max(best, sign * interquartile_mean(scaled_scores(row.runs[task], {0, 1})));
    for (const ScoreGrid::Run& run : row.runs[task]) {
      if (std::isfinite(run.baseline)) baselines.push_back(run.baseline);
    }
  }
  if (baselines.empty()) throw Failure("no completed run has a baseline");
  if (best <= sign * mean(baselines)) throw Failure("no group beats random play");
  return {mean(baselines), sign * best};
}

Value describe_row(const ScoreGrid& grid, const ScoreGrid::Row& row) {
  Value by_task = Value::table();
  std::size_t runs = 0, fewest_seeds = SIZE_MAX;
  for (std::size_t task = 0; task < grid.tasks.size(); ++task) {
    by_task.set(grid.tasks[task].name,
                interquartile_mean(scaled_scores(row.runs[task], grid.tasks[task].reference)));
    runs += row.runs[task].size();
    fewest_seeds = std::min(fewest_seeds, seeds_in(row.runs[task]).size());
  }
  const std::optional<TaskScores> scores = grid.scores_of(row);
  return Value::table(
      {{"label", row.label},
       {"settings", row.settings},
       {"runs", runs},
       {"too_few_seeds", fewest_seeds < enough_seeds},
       {"score", to_value(scores ? estimate_interquartile_mean(*scores) : Estimate{NAN, NAN, NAN})},
       {"tasks", by_task},
       {"missing", encode(grid.gaps_of(row))}});
}

}  // namespace

void ScoreGrid::normalize(const std::optional<Path>& file) {
  if (file) {
    Names names;
    for (const Task& task : tasks) names.push_back(task.name);
    const std::vector<Reference> references = read_references(*file, names);
    for (std::size_t task = 0; task < tasks.size(); ++task)
      tasks[task].reference = references[task];
    for (const auto& [name, goal, reference] : tasks) {
      if ((reference.high > reference.low) == (goal == Goal::max)) continue;
      throw UsageError(
          fmt::format("--normalize {}: on {}, {} scores are better, so swap its low and high: low "
                      "counts as 0, and high as 1",
                      file->string(), name, goal == Goal::max ? "higher" : "lower"));
    }
    notes.push_back(fmt::format("0 and 1 are each task's low and high in {}.", file->string()));
    return;
  }
  notes.emplace_back("On each task, 0 is random play and 1 the best group.");
  for (std::size_t task = 0; task < tasks.size();) {
    try {
      tasks[task].reference = random_to_best(*this, task);
      ++task;
    } catch (const Failure& failure) {
      left_out.push_back(fmt::format("{} is left out: {}.", tasks[task].name, failure.what()));
      const auto position = static_cast<std::ptrdiff_t>(task);
      tasks.erase(tasks.begin() + position);
      for (Row& row : rows) row.runs.erase(row.runs.begin() + position);
    }
  }
}

std::optional<TaskScores> ScoreGrid::scores_of(const Row& row) const {
  if (tasks.empty() || std::ranges::any_of(row.runs, &GridRuns::empty)) return std::nullopt;
  TaskScores scores;
  for (std::size_t task = 0; task < tasks.size(); ++task)
    scores.push_back(scaled_scores(row.runs[task], tasks[task].reference));
  return scores;
}

Names ScoreGrid::gaps_of(const Row& row) const {
  std::set<std::int64_t> fullest;
  const auto consider = [&fullest](const Row& candidate) {
    for (const GridRuns& runs : candidate.runs) {
      if (runs.size() > fullest.size())
        fullest = std::max(fullest, seeds_in(runs),
                           [](const auto& a, const auto& b) { return a.size() < b.size(); });
    }
  };
  consider(row);  // Of equally full cells, its own has the seeds that it was meant to have.
  std::ranges::for_each(rows, consider);
  Names gaps;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    const std::set<std::int64_t> seeds = seeds_in(row.runs[task]);
    std::vector<std::int64_t> absent;
    std::ranges::set_difference(fullest, seeds, std::back_inserter(absent));
    if (seeds.empty()) {
      gaps.push_back(tasks[task].name);
    } else if (seeds.size() < fullest.size()) {
      gaps.push_back(fmt::format("seed{} {} of {}", absent.size() > 1 ? "s" : "",
                                 fmt::join(absent, ", "), tasks[task].name));
    }
  }
  return gaps;
}

Names task_names(const std::vector<RunGroup>& groups, const std::string& key) {
  std::set<std::string> names;
  for (const RunGroup& group : groups) {
    for (const RunRecord* run : group.runs) names.insert(run->task_name(key));
  }
  return {names.begin(), names.end()};
}

ScoreGrid make_score_grid(const std::vector<RunGroup>& groups, const std::string& key,
                          const std::string& score) {
  const Names names = task_names(groups, key);
  ScoreGrid grid;
  for (const std::string& name : names) grid.tasks.push_back({name, Goal::max});
  for (const RunGroup& group : groups) {
    ScoreGrid::Row& row =
        grid.rows.emplace_back(group.label(), group.settings, std::vector<GridRuns>(names.size()));
    for (const RunRecord* run : group.runs) {
      const auto task =
          static_cast<std::size_t>(std::ranges::find(names, run->task_name(key)) - names.begin());
      grid.tasks[task].goal = run->criterion.goal;
      if (run->is_completed() && std::isfinite(run->score(score)))
        row.runs[task].push_back(
            {run->results.at("seed").integer(), run->score(score), run->baseline()});
    }
  }
  grid.notes.push_back(
      fmt::format("The interquartile mean of the {} checkpoints' normalised {}scores, over all "
                  "tasks and completed runs, with [95% stratified bootstrap intervals].",
                  score, are_held_out(groups) ? "held-out " : ""));
  return grid;
}

Value rank_across_tasks(const ScoreGrid& grid) {
  std::vector<std::pair<Value, std::optional<TaskScores>>> ranked;
  for (const ScoreGrid::Row& row : grid.rows)
    ranked.emplace_back(describe_row(grid, row), grid.scores_of(row));
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
    return entry.second ? entry.first.at("score").at("value").number()
                        : -std::numeric_limits<double>::infinity();
  });
  Value::Array groups, tasks;
  for (auto& [group, scores] : ranked) {
    const auto& [first, first_scores] = ranked.front();
    if (!groups.empty() && scores && first_scores) {
      const Estimate chance = estimate_improvement(*scores, *first_scores);
      group.set("beats_first", to_value(chance));
      group.set("verdict", verdict_on(chance, group.at("too_few_seeds") == true ||
                                                  first.at("too_few_seeds") == true));
    }
    groups.push_back(group);
  }
  for (const ScoreGrid::Task& task : grid.tasks)
    tasks.push_back(Value::table(
        {{"task", task.name}, {"low", task.reference.low}, {"high", task.reference.high}}));
  Names notes = grid.notes;
  std::ranges::copy(grid.left_out, std::back_inserter(notes));
  return Value::table({{"tasks", tasks}, {"groups", groups}, {"notes", encode(notes)}});
}

TextTable across_tasks_table(const Value& document) {
  const Value::Array& groups = document.at("groups").items();
  TextTable table = table_of_settings(groups);
  table.rows[0].insert(table.rows[0].end(), {"runs", "all tasks"});
  for (const Value& task : document.at("tasks").items())
    table.rows[0].push_back(task.at("task").string());
  if (groups.size() > 1) table.rows[0].emplace_back("against the first row");
  for (const Value& note : document.at("notes").items()) table.notes.push_back(note.string());
  bool has_few_seeds = false;
  auto row = table.rows.begin();
  for (const Value& group : groups) {
    ++row;
    row->insert(row->end(), {to_label(group.at("runs")), format_estimate(group.at("score"))});
    for (const auto& [task, score] : group.at("tasks").members())
      row->push_back(score.is_null() || std::isnan(score.number())
                         ? "-"
                         : fmt::format("{:.3f}", score.number()));
    if (const Value* chance = group.find("beats_first"))
      row->push_back(fmt::format("{}: {}", format_estimate(*chance), group.at("verdict").string()));
    Names gaps;
    for (const Value& gap : group.at("missing").items()) gaps.push_back(gap.string());
    if (!gaps.empty())
      table.notes.push_back(
          fmt::format("{} lacks {}.", group.at("label").string(), join(gaps, "; ")));
    has_few_seeds |=
        group.at("too_few_seeds") == true && std::isfinite(group.at("score").at("value").number());
  }
  if (has_few_seeds) table.notes.push_back(few_seeds_note());
  return table;
}

std::string across_tasks_csv(const Value& document) {
  Value::Array rows;
  for (Value group : document.at("groups").items()) {
    Value& row = rows.emplace_back(group.at("settings"));
    for (const char* key : {"label", "settings"}) group.erase(key);
    for (const auto& [key, value] : flatten(group)) row.set(key, value);
  }
  return to_csv(rows);
}

}  // namespace rltrain
