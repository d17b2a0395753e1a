#include "terminal/leader_board.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text/quantities.hpp"
#include "config/toml_writer.hpp"
#include "terminal/progress_bar.hpp"
#include "terminal/table.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

/// Runs that completed lack a score only if it is the time to a target that too few reached.
std::string label_score(const Value& score, const Value& runs) {
  const auto has_completed = [](const Value& run) { return run.at("status") == "completed"; };
  const bool is_finite = !score.is_null() && std::isfinite(score.number());
  return !is_finite && std::ranges::any_of(runs.items(), has_completed) ? "never" : to_label(score);
}

Names topics_of(const Value& trial) {
  Names topics;
  if (const Value* findings = trial.find("findings")) decode({*findings, "findings"}, topics);
  return topics;
}

}  // namespace

int parameter_digits(const Value::Array& trials) {
  Value::Array parameters;
  for (const Value& trial : trials) parameters.push_back(trial.at("parameters"));
  return digits_to_tell_apart(parameters);
}

std::string format_leaders(const Value& summary, std::size_t count) {
  const Value::Array& trials = summary.at("trials").items();
  const bool has_variants = !trials.front().at("variant").is_null();
  const bool is_time = summary.at("sweep").at("score") == "time";
  std::vector<Names> rows{{"", "trial", is_time ? "CPU seconds" : "score", "confirmed", "runs"}};
  // A trial that got further ranks higher, whatever its score.
  const bool has_budgets = std::ranges::any_of(trials, [&](const Value& trial) {
    return trial.at("budget") != trials.front().at("budget");
  });
  if (has_budgets) rows[0].emplace_back("steps");
  const bool has_tasks = trials.front().at("task") != trials.back().at("task");
  if (has_tasks) rows[0].emplace_back("task");
  if (has_variants) rows[0].emplace_back("variant");
  for (const Value::Member& parameter : trials.front().at("parameters").members())
    rows[0].push_back(parameter.key);
  Value::Array shown;
  std::map<std::string, std::size_t> ranks;  // By task.
  for (const Value& trial : trials) {
    if (++ranks[trial.at("task").string()] <= count || trial.at("winner") == true)
      shown.push_back(trial);
  }
  const int digits = parameter_digits(shown);
  const bool has_findings =
      std::ranges::any_of(shown, [](const Value& trial) { return !topics_of(trial).empty(); });
  if (has_findings) rows[0].emplace_back("findings");
  for (const Value& trial : shown) {
    const bool is_winner = trial.at("winner").boolean();
    const std::int64_t failures = trial.at("failures").integer();
    const std::string runs =
        std::to_string(trial.at("runs").items().size() + trial.at("confirm_runs").items().size());
    Names& row = rows.emplace_back(
        Names{is_winner ? "*" : "", trial.at("trial").string(),
              label_score(trial.at("score"), trial.at("runs")),
              label_score(trial.at("confirmed"), trial.at("confirm_runs")),
              failures > 0 ? fmt::format("{} ({} failed)", runs, failures) : runs});
    if (has_budgets) row.push_back(format_count(trial.at("budget").integer()));
    if (has_tasks) row.push_back(to_label(trial.at("task")));
    if (has_variants) row.push_back(to_label(trial.at("variant")));
    for (const Value::Member& parameter : trial.at("parameters").members())
      row.push_back(to_label(parameter.value, digits));
    if (const Value& seconds = trial.at("time_budget");
        !seconds.is_null() && !trial.at("steps").is_null())
      row.back() += fmt::format(" (time budget of {} s: {} steps)", seconds.number(),
                                format_count(trial.at("steps").integer()));
    if (trial.at(leakage_key) == true) row.back() += fmt::format(" ({})", leakage_note);
    if (has_findings) row.push_back(join(topics_of(trial)));
  }
  if (summary.at("sweep").at("method") == "race") {
    for (Names& row : rows) row.erase(row.begin() + 3);  // A race confirms nothing.
  }
  return format_table(rows);
}

void LeaderBoard::operator()(const SweepProgress& snapshot) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(stage_, snapshot.stage) != snapshot.stage) {
    done_at_start_ = snapshot.done;
    logged_tenth_.reset();
    started_at_ = now;
  }
  const std::size_t tenth = 10 * snapshot.done / snapshot.total;
  if (log_.is_terminal() ? seconds_between(drawn_at_, now) < 0.1
                         : std::exchange(logged_tenth_, tenth) == tenth)
    return;
  drawn_at_ = now;

  std::string text = fmt::format("{}: {} of {} runs", stage_, snapshot.done, snapshot.total);
  if (snapshot.seconds_left) {
    text += fmt::format(", {} left", format_duration(std::max(*snapshot.seconds_left, 0.0)));
    if (const Value& best = snapshot.summary.at("best"); !best.is_null())
      text += fmt::format("; {} leads with {}",
                          to_label(best.at(best.at("variant").is_null() ? "trial" : "variant")),
                          to_label(best.at("score")));
  } else if (snapshot.done > done_at_start_) {
    const double pace =
        seconds_between(started_at_, now) / static_cast<double>(snapshot.done - done_at_start_);
    text += fmt::format(
        ", {} left", format_duration(pace * static_cast<double>(snapshot.total - snapshot.done)));
  }
  if (log_.is_terminal()) {
    const double share = static_cast<double>(snapshot.done) / static_cast<double>(snapshot.total);
    log_.status(
        fmt::format("{}{} {}", format_leaders(snapshot.summary, 5), draw_bar(share, 20), text));
  } else {
    log_.info(text);
  }
}

}  // namespace rltrain
