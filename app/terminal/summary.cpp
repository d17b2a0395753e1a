#include "terminal/summary.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/os/log.hpp"
#include "base/os/output.hpp"
#include "base/text/quantities.hpp"
#include "terminal/advice.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/evaluator.hpp"
#include "train/eval/score_labels.hpp"
#include "train/loop/run_stats.hpp"

namespace rltrain {
namespace {

constexpr std::size_t curve_rows = 6;
constexpr std::size_t curve_columns = 60;

/// Column heights in eighths of a row, top row first.
std::string draw_row(const std::vector<double>& heights, std::size_t row) {
  static constexpr std::array blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const double height : heights) {
    const double eighths = std::round(height) - static_cast<double>(8 * (curve_rows - 1 - row));
    line += blocks.at(static_cast<std::size_t>(std::clamp(eighths, 0.0, 8.0)));
  }
  return wants_colour(results_descriptor()) ? fmt::format("\x1b[36m{}\x1b[0m", line) : line;
}

std::string describe_time(const PhaseTimes& time) {
  Value::Table phases = to_value(time).members();
  std::ranges::sort(phases, std::greater(),
                    [](const Value::Member& phase) { return phase.value.number(); });
  Names parts;
  for (const auto& [name, seconds] : phases) {
    const double percent = 100 * seconds.number() / time.total();
    if (percent >= 0.5) parts.push_back(fmt::format("{} {:.0f}%", name, percent));
  }
  return join(parts);
}

PhaseTimes total_time_of(const Value::Array& actors) {
  PhaseTimes total;
  for (const Value& actor : actors) total.add(phase_times_from_value(actor.at("time")));
  return total;
}

std::string describe_stop_reason(const Value& results) {
  const std::string& reason = results.at("stop_reason").string();
  if (reason == "steps") return "Trained";
  if (reason == "target") return "Reached eval.target after";
  if (reason == "request") return "Stopped on request after";
  return reason == "signal" ? "Interrupted after" : fmt::format("Paused by run.{} after", reason);
}

std::string describe_best(const Value& results) {
  const Value& best = results.at("best");
  const std::string& metric = best.at("metric").string();
  std::string text =
      fmt::format("{} {} on {} at step {}", metric, format_score(best.at("value").number()),
                  best.at("split").string(), format_count(best.at("step").integer()));
  if (const Value* holdout = best.find("holdout")) {
    text +=
        has_held_out_scores(results)
            ? fmt::format("; {} on held-out episodes", format_score(metric_in(*holdout, metric)))
            : "; every seed gave the same episode, so this says nothing of others";
    if (const Value* interval = best.find("interval")) {
      text += fmt::format(" (95% interval {} to {})", format_score(interval->items()[0].number()),
                          format_score(interval->items()[1].number()));
    }
    if (holdout->find(cut_metric) != nullptr) text += ", cut short by eval.max_steps";
    if (const double share = share_blown_up(*holdout); share > 0)
      text += fmt::format(", but {:.3g}% of them blew up", 100 * share);
  }
  const Value* splits = best.find("splits");
  for (const auto& [split, metrics] : splits != nullptr ? splits->members() : Value::Table()) {
    if (split != best.at("split").string() && metrics.find(metric) != nullptr)
      text += fmt::format("; {} on {}", format_score(metric_in(metrics, metric)), split);
  }
  return text;
}

std::string describe_endings(double share_terminated) {
  if (share_terminated == 0) return "all were truncated, as by a time limit";
  if (share_terminated == 1) return "all terminated";
  return fmt::format("{:.3g}% terminated, and the rest were truncated", 100 * share_terminated);
}

/// What helps to judge the best score. A run from an earlier release has none of it.
void add_verdict(const Value& results, Names& lines) {
  const Value& best = results.at("best");
  const std::string& metric = best.at("metric").string();
  if (const Value* baseline = results.find("baseline");
      baseline != nullptr && baseline->find(metric) != nullptr) {
    lines.push_back(fmt::format("Random:   {} {} on {} of those episodes", metric,
                                format_score(metric_in(*baseline, metric)),
                                format_count(results.at("baseline_episodes").integer())));
  }
  if (const Value* episodes = best.find("episodes")) {
    lines.push_back(fmt::format(
        "Episodes: {}, of {:.1f} steps on average; {}", format_count(episodes->integer()),
        metric_in(best.at("holdout"), "length"), describe_endings(best.at("terminated").number())));
  }
  if (const Value* findings = results.find("findings")) {
    for (const Value& finding : findings->items())
      lines.push_back("Finding:  " + finding.at("detail").string());
  }
}

}  // namespace

std::string draw_learning_curve(const Value& results) {
  const Value& best = results.at("best");
  if (::isatty(results_descriptor()) == 0 || best.is_null()) return "";
  const Criterion criterion{best.at("split").string(), best.at("metric").string(), Goal::max};
  std::vector<Evaluation> points =
      criterion.rank(evaluations_from_value(results.at("evaluations")));
  if (points.size() < 2) return "";
  const double high = criterion.value(points.front());
  const double low = criterion.value(points.back());
  std::ranges::sort(points, {}, &Evaluation::step);

  // Each column shows the first evaluation at or after the steps that it covers.
  std::vector<double> heights;
  for (std::size_t column = 1; column <= curve_columns; ++column) {
    const double step = static_cast<double>(points.back().step) *
                        (static_cast<double>(column) - 0.5) / curve_columns;
    const Evaluation& point =
        *std::ranges::lower_bound(points, std::llround(step), {}, &Evaluation::step);
    const double share = high > low ? (criterion.value(point) - low) / (high - low) : 1;
    heights.push_back(1 + share * (8 * curve_rows - 1));
  }
  std::string text = "\n";
  for (std::size_t row = 0; row < curve_rows; ++row) {
    const bool is_labelled = row == 0 || row + 1 == curve_rows;
    text += fmt::format("{:>9} │{}\n", is_labelled ? format_score(row == 0 ? high : low) : "",
                        draw_row(heights, row));
  }
  return text + fmt::format("{:>11}{:>{}}\n\n", "0", format_count(points.back().step) + " steps",
                            curve_columns);
}

Names judge_best(const Value& results) {
  Names lines{"Best:     " + describe_best(results)};
  if (const std::string labels = describe_labels(labels_of(results)); !labels.empty())
    lines.back() += " (" + labels + ")";
  add_verdict(results, lines);
  return lines;
}

std::string summarize_run(const RunResult& result, const std::string& program) {
  const Value& results = result.results;
  const Path directory = results.at("directory").string();
  Names lines{fmt::format("{} {} steps in {} ({} steps/s)", describe_stop_reason(results),
                          format_count(results.at("steps").integer()),
                          format_duration(results.at("seconds").number()),
                          format_count(std::llround(results.at("steps_per_second").number()))),
              "Time:     " + describe_time(phase_times_from_value(results.at("time")))};
  if (const Value* actors = results.find("actors"))
    lines.push_back("Actors:   " + describe_time(total_time_of(actors->items())));
  if (const auto advice = advise(results)) lines.push_back("Faster:   " + *advice);
  // The commands cannot reach an instance.
  const Value* id = results.find_path("config.env.id");
  const bool is_instance = id != nullptr && id->string().starts_with('<');
  if (const Value& best = results.at("best"); !best.is_null()) {
    const std::string checkpoint = directory / best.at("checkpoint").string();
    std::ranges::copy(judge_best(results), std::back_inserter(lines));
    if (is_instance) return join(lines, "\n");
    lines.push_back(fmt::format("Evaluate: {} eval --checkpoint {}{}", shell_quote(program),
                                shell_quote(checkpoint), result.needs_trust ? " --trust" : ""));
  }
  if (const Value& reason = results.at("stop_reason");
      reason != "steps" && reason != "target" && !is_instance) {
    lines.push_back(fmt::format("Continue: {} resume {}", shell_quote(program),
                                shell_quote(directory.string())));
  }
  return join(lines, "\n");
}

}  // namespace rltrain
