#include "sweep/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text/json.hpp"
#include "config/toml_writer.hpp"
#include "report/csv.hpp"
#include "store/format.hpp"
#include "train/eval/score_labels.hpp"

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
    }
  }
  return runs;
}

bool has_leakage(const RankedTrial& ranked) {
  return std::ranges::any_of(ranked.search.jobs,
                             [](const auto& job) { return job.second.has_leakage; });
}

Value describe_trial(const SweepDesign& design, const RankedTrial& ranked) {
  const SweepTrial& trial = *ranked.trial;
  return Value::table({{"trial", trial.name},
                       {"variant", trial.variant},
                       {"parameters", trial.parameters},
                       {"group", trial.group},
                       {"budget", design.budget(trial, ranked.rung)},
                       {"score", score_of(ranked.search)},
                       {"confirmed", score_of(ranked.confirmation)},
                       {leakage_key, has_leakage(ranked)},
                       {"failures", ranked.search.failures + ranked.confirmation.failures},
                       {"winner", ranked.is_winner},
                       {"runs", describe_runs(ranked.search)},
                       {"confirm_runs", describe_runs(ranked.confirmation)}});
}

/// The file name of a group's winning config, such as best-0-hogwild-4.toml. The group's index
/// keeps names unique after the values are sanitized.
std::string config_name(const SweepDesign& design, std::size_t group) {
  if (design.options.by.empty()) return "best.toml";
  std::string name = fmt::format("best-{}", group);
  for (const Value::Member& member : design.groups[group].members()) {
    for (const char letter : "-" + to_label(member.value).substr(0, 24)) {
      const bool is_safe =
          std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_';
      if (is_safe || name.back() != '-') name += is_safe ? letter : '-';
    }
  }
  if (name.back() == '-') name.pop_back();
  return name.substr(0, 200) + ".toml";
}

Value describe_choice(const RankedTrial& ranked, const std::string& config) {
  return Value::table({{"trial", ranked.trial->name},
                       {"variant", ranked.trial->variant},
                       {"parameters", ranked.trial->parameters},
                       {"score", score_of(ranked.search)},
                       {"confirmed", score_of(ranked.confirmation)},
                       {leakage_key, has_leakage(ranked)},
                       {"config", ranked.is_winner ? Value(config) : Value()}});
}

Value::Array table_rows(const Value& summary) {
  Value::Array rows;
  for (const Value& trial : summary.at("trials").items()) {
    Value& row = rows.emplace_back(Value::table({{"rank", rows.size() + 1},
                                                 {"trial", trial.at("trial")},
                                                 {"variant", trial.at("variant")}}));
    for (const auto& [key, value] : trial.at("parameters").members()) row.set(key, value);
    for (const char* key : {"group", "budget", "score", "confirmed", "failures", "winner"})
      row.set(key, trial.at(key));
    row.set("runs", trial.at("runs").items().size() + trial.at("confirm_runs").items().size());
  }
  return rows;
}

void write_winner(const SweepDesign& design, const Value& choice, const SweepDirectory& directory) {
  if (choice.is_null() || choice.at("config").is_null()) return;
  const SweepTrial& trial =
      *std::ranges::find(design.trials, choice.at("trial").string(), &SweepTrial::name);
  replace_file(directory.path() / choice.at("config").string(),
               fmt::format("# The sweep's trial {}.\n\n{}", trial.name, trial.config));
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
    if (best.is_null()) best = describe_choice(ranked, "best.toml");
    if (groups[group].at("best").is_null())
      groups[group].set("best", describe_choice(ranked, config_name(design, group)));
  }
  Value summary = Value::table({{"format", format_version},
                                {"status", ranking.pending.empty() ? "completed" : "running"},
                                {"directory", directory.path().string()},
                                {"metric", design.criterion.metric},
                                {"split", design.criterion.split},
                                {"sweep", design.definition},
                                {"best", best},
                                {"groups", groups}});
  summary.set("trials", std::move(trials));
  return summary;
}

void write_summary(const SweepDesign& design, const Value& summary,
                   const SweepDirectory& directory) {
  // An extended sweep has no winners until it completes again.
  if (summary.at("status") != "completed") {
    std::filesystem::remove(directory.path() / "best.toml");
    for (std::size_t group = 0; group < design.groups.size(); ++group)
      std::filesystem::remove(directory.path() / config_name(design, group));
  }
  write_winner(design, summary.at("best"), directory);
  for (const Value& group : summary.at("groups").items())
    write_winner(design, group.at("best"), directory);
  replace_file(directory.summary(), to_indented_json(summary) + "\n", Durability::power_cut);
  replace_file(directory.table(), to_csv(table_rows(summary)));
}

}  // namespace rltrain
