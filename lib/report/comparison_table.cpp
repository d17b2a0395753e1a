#include "report/comparison_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "config/toml_writer.hpp"
#include "report/comparison.hpp"
#include "report/csv.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

std::string format_cell(double number) {
  if (!std::isfinite(number)) return std::isnan(number) ? "-" : "never";
  return std::abs(number) >= 1000 ? format_count(std::llround(number))
                                  : fmt::format("{:.4g}", number);
}

std::string count_runs(const Value& statuses) {
  Names parts;
  for (const auto& [status, count] : statuses.members()) {
    if (status == "completed") {
      parts.insert(parts.begin(), to_label(count));
    } else {
      parts.push_back(fmt::format("{} {}", count.integer(), status));
    }
  }
  return join(parts, " + ");
}

/// The comparison of the group at `index` with the first group of its task, or null.
const Value* comparison_with(const Value& document, std::size_t index) {
  const Value::Array& pairs = document.at("comparisons").items();
  const auto found =
      std::ranges::find_if(pairs, [&](const Value& pair) { return pair.at("b") == index; });
  return found == pairs.end() ? nullptr : &*found;
}

/// Reverses a comparison of the first group with another: P becomes 1 - P, and the verdict flips.
Value reversed(const Value& pair) {
  const Value& chance = pair.at("probability");
  const Value& verdict = pair.at("verdict");
  return Value::table({{"probability", to_value(Estimate{1 - chance.at("value").number(),
                                                         1 - chance.at("high").number(),
                                                         1 - chance.at("low").number()})},
                       {"verdict", verdict == "better"  ? Value("worse")
                                   : verdict == "worse" ? Value("better")
                                                        : verdict}});
}

}  // namespace

std::string format_estimate(const Value& estimate) {
  const std::string value = format_cell(estimate.at("value").number());
  if (std::isnan(estimate.at("low").number())) return value;
  return fmt::format("{} [{}, {}]", value, format_cell(estimate.at("low").number()),
                     format_cell(estimate.at("high").number()));
}

TextTable table_of_settings(const Value::Array& groups) {
  Value::Array settings;
  for (const Value& group : groups) settings.push_back(group.at("settings"));
  const int digits = digits_to_tell_apart(settings);
  TextTable table{std::vector<Names>(1), settings[0].members().size(), {}};
  for (const Value::Member& setting : settings[0].members()) table.rows[0].push_back(setting.key);
  for (const Value& values : settings) {
    Names& row = table.rows.emplace_back();
    for (const Value::Member& setting : values.members())
      row.push_back(setting_text(setting.value, digits));
  }
  return table;
}

std::string few_seeds_note() {
  return fmt::format(
      "Too few seeds to tell: with fewer than {} in a group, its interval is much too narrow.",
      enough_seeds);
}

TextTable comparison_table(const Value& document) {
  const Value::Array& groups = document.at("groups").items();
  const bool has_target = !document.at("target").is_null();
  TextTable table = table_of_settings(groups);
  std::vector<Names>& rows = table.rows;
  rows[0].insert(rows[0].end(), {"runs", document.at("metric").string(), "steps", "steps/s"});
  if (has_target) rows[0].insert(rows[0].end(), {"reached", "steps to target", "seconds"});
  const bool has_tasks = groups.front().at(task_key) != groups.back().at(task_key);
  if (groups.size() > 1)
    rows[0].emplace_back(has_tasks ? "against its task's first row" : "against the first row");

  bool has_few_seeds = false, has_time_budget = false;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const Value& group = groups[index];
    has_few_seeds = has_few_seeds || group.at("too_few_seeds").boolean();
    std::string labels = describe_labels(group);
    if (const Value* seconds = group.find("time_budget")) {
      labels += fmt::format("{}time budget of {} s", labels.empty() ? "" : ", ", seconds->number());
      has_time_budget = true;
    }
    Names& row = rows[index + 1];
    row.insert(row.end(),
               {count_runs(group.at("runs")) + (labels.empty() ? "" : " (" + labels + ")"),
                format_estimate(group.at("score")), format_cell(group.at("steps").number()),
                format_cell(group.at("steps_per_second").number())});
    if (has_target) {
      row.insert(row.end(),
                 {to_label(group.at("reached")), format_estimate(group.at("steps_to_target")),
                  format_cell(group.at("seconds_to_target").at("value").number())});
    }
    if (const Value* pair = comparison_with(document, index)) {
      const Value against_first = reversed(*pair);
      row.push_back(fmt::format("{}: {}", format_estimate(against_first.at("probability")),
                                against_first.at("verdict").string()));
    }
  }
  const std::string& metric = document.at("metric").string();
  Names notes{fmt::format(
      "The interquartile mean of the {} checkpoints' {}, over completed runs, with [95% "
      "intervals].",
      document.at("score").string(),
      document.at("held_out").boolean()
          ? "held-out " + metric
          : fmt::format("{} on {}, which also chose them", metric, document.at("split").string()))};
  const auto is_held_out = [](const Value& group) {
    return group.at("held_out") == true && !group.at("scores").items().empty();
  };
  if (document.at("held_out") == false && std::ranges::any_of(groups, is_held_out))
    notes.emplace_back("The groups that do have held-out episodes are scored on those instead.");
  if (document.at("goal") == "min") notes.emplace_back("Lower is better.");
  if (has_tasks) notes.emplace_back("The rows are of several tasks, and ranked only within each.");
  if (has_time_budget)
    notes.emplace_back(
        "Runs with a time budget were paused by run.seconds, at the steps shown and before "
        "run.steps.");
  if (has_few_seeds) notes.push_back(few_seeds_note());
  table.notes = std::move(notes);
  return table;
}

std::string comparison_csv(const Value& document) {
  Value::Array rows;
  for (Value group : document.at("groups").items()) {
    if (const Value* pair = comparison_with(document, rows.size())) {
      group.set("first_beats_it", pair->at("probability"));
      group.set("verdict", reversed(*pair).at("verdict"));
    }
    Value& row = rows.emplace_back(group.at("settings"));
    for (const char* key : {"label", "settings", "scores", "held_out"}) group.erase(key);
    for (const auto& [key, value] : flatten(group)) row.set(key, value);
  }
  return to_csv(rows);
}

}  // namespace rltrain
