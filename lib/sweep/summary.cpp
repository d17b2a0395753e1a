#include "sweep/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "config/toml_writer.hpp"
#include "metrics/statistics.hpp"
#include "report/csv.hpp"
#include "store/format.hpp"
#include "sweep/across_tasks.hpp"
#include "train/eval/score_labels.hpp"
#include "train/setup/config.hpp"

namespace rltrain {
namespace {

Value score_of(const SeedScores& seed_scores) {
  return seed_scores.jobs.empty() || std::isnan(seed_scores.score) ? Value() : seed_scores.score;
}

Value::Array describe_runs(const SeedScores& seed_scores) {
  Value::Array runs;
  for (const auto& [job, result] : seed_scores.jobs) {
    Value& run = runs.emplace_back(
        Value::table({{"seed", job.seed}, {"status", result.error ? "failed" : "completed"}}));
    if (result.error) {
      run.set("error", *result.error);
    } else {
      run.set("score", result.score);
      run.set("steps", result.steps);
      run.set("seconds", result.seconds);
      for (const auto& [key, value] : result.verdict.members()) run.set(key, value);
    }
  }
  return runs;
}

bool has_leakage(const RankedTrial& ranked) {
  return std::ranges::any_of(ranked.search.jobs,
                             [](const auto& job) { return job.second.has_leakage; });
}

/// The median steps of the runs that succeeded; null if there are none.
Value steps_reached(const SeedScores& scores) {
  std::vector<double> steps;
  for (const auto& [job, result] : scores.jobs) {
    if (!result.error) steps.push_back(static_cast<double>(result.steps));
  }
  return steps.empty() ? Value() : Value(std::llround(median(steps)));
}

/// Adds the held-out score of the trial's runs as `compare` gives it, their mean baseline, and the
/// findings of at least half of them. The interval is over the runs, or over the episodes of a
/// single run.
void add_verdict(Value& entry) {
  std::vector<double> holdouts, baselines;
  std::map<std::string, std::size_t> counts;
  std::size_t completed = 0;
  Value interval;
  for (const char* list : {"runs", "confirm_runs"}) {
    for (const Value& run : entry.at(list).items()) {
      if (run.find("findings") == nullptr) continue;
      ++completed;
      for (const Value& topic : run.at("findings").items()) ++counts[topic.string()];
      if (const Value* holdout = run.find("holdout")) holdouts.push_back(holdout->number());
      if (const Value* baseline = run.find("baseline")) baselines.push_back(baseline->number());
      if (const Value* own = run.find("interval")) interval = *own;
    }
  }
  const Estimate holdout = estimate(interquartile_mean, holdouts);
  if (holdouts.size() > 1) interval = Value::Array{holdout.low, holdout.high};
  Value::Array findings;
  for (const auto& [topic, count] : counts) {
    if (2 * count >= completed) findings.emplace_back(topic);
  }
  entry.set("holdout", holdouts.empty() ? Value() : holdout.value);
  entry.set("interval", interval);
  entry.set("baseline", baselines.empty() ? Value() : mean(baselines));
  entry.set("findings", findings);
}

Value describe_trial(const SweepDesign& design, const RankedTrial& ranked) {
  const SweepTrial& trial = *ranked.trial;
  Value entry = Value::table({{"trial", trial.name()},
                              {"variant", trial.variant},
                              {"parameters", trial.parameters},
                              {"group", trial.group},
                              {"task", trial.task},
                              {"budget", design.budget(trial, ranked.rung)},
                              {"time_budget", encode(trial.time_budget)},
                              {"steps", steps_reached(ranked.search)},
                              {"score", score_of(ranked.search)},
                              {"confirmed", score_of(ranked.confirmation)},
                              {leakage_key, has_leakage(ranked)},
                              {"failures", ranked.search.failures + ranked.confirmation.failures},
                              {"winner", ranked.is_winner},
                              {"runs", describe_runs(ranked.search)},
                              {"confirm_runs", describe_runs(ranked.confirmation)}});
  add_verdict(entry);
  if (design.options.method == SweepOptions::Method::race) {
    entry.set("budget", entry.at("steps").is_null() ? Value(0) : entry.at("steps"));
    entry.set("rung_scores", encode(ranked.rung_scores));
  }
  if (trial.fork) {
    entry.set("parent", trial.fork->parent());
    entry.set("replaces", trial.fork->replaces);
    entry.set("forked_at", design.budget(trial, trial.fork->rung - 1));
  }
  return entry;
}

/// The file name of a group's winning config, such as best-0-hogwild-4.toml. The group's index
/// keeps names unique after the values are sanitized.
std::string config_name(const SweepDesign& design, std::size_t group) {
  if (design.groups[group].members().empty()) return "best.toml";
  const int digits = digits_to_tell_apart(design.groups[group]);
  std::string name = fmt::format("best-{}", group);
  for (const Value::Member& member : design.groups[group].members()) {
    for (const char letter : "-" + to_label(member.value, digits).substr(0, 24)) {
      const bool is_safe =
          std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_';
      if (is_safe || name.back() != '-') name += is_safe ? letter : '-';
    }
  }
  if (name.back() == '-') name.pop_back();
  return name.substr(0, 200) + ".toml";
}

Value describe_choice(const SweepDesign& design, const RankedTrial& ranked,
                      const std::string& config) {
  Value choice = Value::table({{"trial", ranked.trial->name()},
                               {"variant", ranked.trial->variant},
                               {"parameters", ranked.trial->parameters},
                               {"score", score_of(ranked.search)},
                               {"confirmed", score_of(ranked.confirmation)},
                               {leakage_key, has_leakage(ranked)},
                               {"config", ranked.is_winner ? Value(config) : Value()}});
  if (design.options.method == SweepOptions::Method::pbt)
    choice.set("lineage", design.lineage(*ranked.trial));
  return choice;
}

Value::Array table_rows(const SweepDesign& design, const Value& summary) {
  Value::Array rows;
  std::map<std::string, std::size_t> ranks;  // By task.
  for (const Value& trial : summary.at("trials").items()) {
    const Value* task = design.has_several_tasks ? trial.find("task") : nullptr;
    Value& row =
        rows.emplace_back(Value::table({{"rank", ++ranks[task != nullptr ? task->string() : ""]},
                                        {"trial", trial.at("trial")},
                                        {"variant", trial.at("variant")}}));
    if (task != nullptr) row.set("task", *task);
    for (const auto& [key, value] : trial.at("parameters").members()) row.set(key, value);
    for (const char* key : {"group", "budget", "score", "confirmed", "failures", "winner"})
      row.set(key, trial.at(key));
    row.set("runs", trial.at("runs").items().size() + trial.at("confirm_runs").items().size());
    for (const char* key : {"parent", "forked_at"}) {
      if (const Value* value = trial.find(key)) row.set(key, *value);
    }
    if (const Value* seconds = trial.find("time_budget");
        seconds != nullptr && !seconds->is_null()) {
      row.set("time_budget", *seconds);
      row.set("steps", trial.at("steps"));
    }
    for (const char* key : {"holdout", "interval", "baseline", "findings"}) {
      if (const Value* value = trial.find(key)) row.set(key, *value);
    }
  }
  return rows;
}

/// A race decides how many steps and cores a trial gets only as it goes.
std::string config_as_run(const SweepDesign& design, const SweepTrial& trial,
                          const Value& summary) {
  if (design.options.method != SweepOptions::Method::race) return trial.config;
  Value config = saved_layer(trial.config, "");
  assign(config, parse_assignments(design.options.assign_cores(SIZE_MAX)));
  config.find("run")->set("seed", design.options.seeds.front());
  for (const Value& entry : summary.at("trials").items()) {
    if (entry.at("trial") == trial.name()) config.find("run")->set("steps", entry.at("steps"));
  }
  return to_toml(config);
}

/// The winners' configs and trials.csv, by their paths.
std::map<Path, std::string> derived_files(const SweepDesign& design, const Value& summary,
                                          const SweepDirectory& directory) {
  std::map<Path, std::string> files{{directory.table(), to_csv(table_rows(design, summary))}};
  const auto add_winner = [&](const Value& choice) {
    if (choice.is_null() || choice.at("config").is_null()) return;
    const auto trial =
        std::ranges::find(design.trials, choice.at("trial").string(), &SweepTrial::name);
    if (trial == design.trials.end()) return;
    files[directory.path() / choice.at("config").string()] = fmt::format(
        "# The sweep's trial {}.\n\n{}", trial->name(), config_as_run(design, *trial, summary));
  };
  add_winner(summary.at("best"));
  for (const Value& group : summary.at("groups").items()) add_winner(group.at("best"));
  return files;
}

}  // namespace

Value summarize_sweep(const SweepDesign& design, const Ranking& ranking,
                      const SweepDirectory& directory) {
  Value::Array groups;
  for (const Value& by : design.groups)
    groups.push_back(Value::table({{"by", by}, {"best", Value()}}));
  Value best;
  Value::Array trials;
  for (const RankedTrial& ranked : ranking.trials) {
    trials.push_back(describe_trial(design, ranked));
    const std::size_t group = ranked.trial->group;
    // While the sweep runs, the best is whichever is ahead.
    if (!ranked.is_winner && (ranking.pending.empty() || std::isnan(ranked.search.score))) continue;
    if (best.is_null() && !design.has_several_tasks)
      best = describe_choice(design, ranked, "best.toml");
    if (groups[group].at("best").is_null())
      groups[group].set("best", describe_choice(design, ranked, config_name(design, group)));
  }
  Value summary = Value::table({{"format", format_version},
                                {"status", ranking.pending.empty() ? "completed" : "running"},
                                {"directory", directory.path().string()},
                                {"metric", design.criterion.metric},
                                {"split", design.criterion.split},
                                {"sweep", design.definition},
                                {"best", best},
                                {"groups", groups}});
  if (Value ranked = rank_settings_across_tasks(design, ranking); !ranked.is_null())
    summary.set("across_tasks", std::move(ranked));
  summary.set("trials", std::move(trials));
  return summary;
}

void write_summary(const SweepDesign& design, const Value& summary,
                   const SweepDirectory& directory) {
  // An extended sweep has no winners until it completes again.
  if (summary.at("status") != "completed" || design.has_several_tasks)
    std::filesystem::remove(directory.path() / "best.toml");
  if (summary.at("status") != "completed") {
    for (std::size_t group = 0; group < design.groups.size(); ++group)
      std::filesystem::remove(directory.path() / config_name(design, group));
  }
  // sweep.json marks the directory as a sweep, so it is written before trials.csv. It names the
  // winners' configs, so it is written after them.
  const std::map<Path, std::string> files = derived_files(design, summary, directory);
  for (const auto& [path, text] : files) {
    if (path != directory.table()) replace_file(path, text);
  }
  replace_file(directory.summary(), to_indented_json(summary) + "\n", Durability::power_cut);
  replace_file(directory.table(), files.at(directory.table()));
}

Names lost_summary_files(const SweepDesign& design, const Value& summary,
                         const SweepDirectory& directory) {
  Names warnings;
  for (const auto& [path, text] : derived_files(design, summary, directory)) {
    const std::string found = std::filesystem::exists(path) ? read_file(path) : "";
    if (found != text && text.starts_with(found))
      warnings.push_back(path.string() + " was missing or cut short; it is written again");
  }
  return warnings;
}

}  // namespace rltrain
