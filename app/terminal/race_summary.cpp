#include "terminal/race_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "report/runs.hpp"
#include "store/sweep_directory.hpp"
#include "terminal/leader_board.hpp"
#include "terminal/summary.hpp"
#include "train/init/candidates.hpp"

namespace rltrain {
namespace {

/// For each candidate that differs from another in one thing: whether that changed the score, on
/// the last rung that both ran, by over a tenth of the span from random play to the winner.
Names what_mattered(const Value& summary, const RunRecord& winner) {
  const Value::Array& trials = summary.at("trials").items();
  const double top = summary.at("best").at("score").number();
  const double span = std::abs(top - (std::isfinite(winner.baseline()) ? winner.baseline() : 0));
  Names sentences;
  for (const Value& trial : trials) {
    const std::string& name = trial.at("variant").string();
    const std::size_t joint = name.rfind(change_joint);
    const auto other = std::ranges::find(trials, Value(name.substr(0, joint)),
                                         [](const Value& each) { return each.at("variant"); });
    if (joint == std::string::npos || other == trials.end()) continue;
    const Value::Array &with = trial.at("rung_scores").items(),
                       &without = other->at("rung_scores").items();
    const std::size_t rungs = std::min(with.size(), without.size());
    if (rungs == 0) continue;
    const double changed = with[rungs - 1].number(), plain = without[rungs - 1].number();
    if (std::abs(changed - plain) <= span / 10) continue;
    sentences.push_back(
        fmt::format("{} {}: in the same time, {} scored {} with it, and {} without",
                    name.substr(joint + change_joint.size()),
                    winner.criterion.signed_value(changed - plain) > 0 ? "helped" : "hurt",
                    name.substr(0, joint), format_score(changed), format_score(plain)));
  }
  return sentences;
}

}  // namespace

std::string summarize_race(const Value& summary, const std::string& program) {
  const SweepDirectory directory(summary.at("directory").string());
  const std::string command = shell_quote(program), path = shell_quote(directory.path().string());
  const bool is_over = summary.at("status") == "completed";
  Names lines{format_leaders(summary, 10)};
  if (const Value& best = summary.at("best"); !best.is_null()) {
    const std::int64_t seed = summary.at("sweep").at("seeds").items().front().integer();
    const RunRecord run = load_run(directory.run(best.at("trial").string(), seed));
    lines.push_back(fmt::format("{} {}, after {}",
                                is_over ? "Winner:  " : "Leader:  ", best.at("variant").string(),
                                format_duration(summary.at("seconds").number())));
    std::ranges::copy(judge_best(run.results), std::back_inserter(lines));
    for (const std::string& sentence : is_over ? what_mattered(summary, run) : Names())
      lines.push_back("Mattered: " + sentence);
    const bool needs_trust = run.setting("env.kind") != "native";
    lines.push_back(
        fmt::format("Evaluate: {} eval {}{}", command, path, needs_trust ? " --trust" : ""));
    if (is_over)
      lines.push_back(fmt::format("Repeat:   {} run {}", command,
                                  shell_quote((directory.path() / "best.toml").string())));
  }
  if (!is_over) lines.emplace_back("Interrupted: the same command continues the race");
  return join(lines, "\n") + "\n";
}

}  // namespace rltrain
