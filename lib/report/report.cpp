#include "report/report.hpp"

#include <algorithm>
#include <map>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/text/json.hpp"
#include "base/text/quantities.hpp"
#include "config/toml_writer.hpp"
#include "report/comparison.hpp"
#include "report/curves.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"
#include "train/loop/run_stats.hpp"
#include "train/setup/agents.hpp"

namespace rltrain {
namespace {

// These keep the page small, however many runs there are.
constexpr std::size_t groups_with_training_metrics = 30;
constexpr std::size_t groups_with_figures = 10;
constexpr std::size_t max_total_points = 20'000;

std::size_t points_each(std::size_t curves) {
  return std::clamp<std::size_t>(max_total_points / curves, 10, 200);
}

Value learning_curves(const RunGroup& group, const std::string& metric, std::size_t points) {
  std::vector<Series> by_steps, by_seconds;
  for (const RunRecord* run : group.runs) {
    Series& steps = by_steps.emplace_back(Series{{}, {}, run->is_completed()});
    Series& seconds = by_seconds.emplace_back(steps);
    for (const Evaluation& evaluation : run->curve) {
      steps.x.push_back(static_cast<double>(evaluation.step));
      steps.y.push_back(metric_in(evaluation.metrics, metric));
      seconds.x.push_back(evaluation.seconds);
    }
    seconds.y = steps.y;
  }
  return Value::table(
      {{"steps", merge_curves(by_steps, points)}, {"seconds", merge_curves(by_seconds, points)}});
}

/// The evaluated return of each policy, by its name. Empty unless the runs have several.
Value policy_curves(const RunGroup& group, std::size_t points) {
  Value curves = Value::table();
  const Value* policies = group.runs.front()->results.find_path("config.agents.policies");
  if (policies == nullptr || policies->members().size() < 2) return curves;
  for (const auto& [name, agents] : policies->members())
    curves.set(name, learning_curves(group, return_metric(name), points));
  return curves;
}

std::string page_file(const std::string& name) {
  return std::string(embedded_file("report/page/" + name));
}

/// The report.js of every task that draws sections of its own.
std::string task_scripts() {
  std::string scripts;
  for (const auto& [path, text] : embedded_files()) {
    if (path.ends_with("/report.js")) scripts += text;
  }
  return scripts;
}

/// Skips a line that does not parse, such as the last one of a live or killed run.
std::map<std::string, Series> read_training_metrics(const RunRecord& run, Log& log) {
  std::map<std::string, Series> metrics;
  const Path path = RunDirectory(run.path).metrics();
  double last_step = 0;
  for (const std::string& line :
       split(std::filesystem::exists(path) ? read_file(path, largest_json) : "", '\n')) {
    try {
      const Value point = parse_json(line);
      const double step = last_step = point.at("step").number();
      for (const auto& [name, value] : point.members()) {
        if (name == "step" || name == "seconds" || name.find('/') != std::string::npos ||
            !value.is_number())
          continue;
        Series& series = metrics[name];
        series.x.push_back(step);
        series.y.push_back(value.number());
        series.has_ended = run.is_completed();
      }
    } catch (const Failure&) {
      continue;
    }
  }
  if (run.results.at("stop_reason") == "steps" && last_step < run.results.at("steps").number())
    log.warn(path.string() +
             " is missing or cut short, so the report lacks some of its curves; only training "
             "again restores them");
  return metrics;
}

Value training_curves(const RunGroup& group, std::size_t points, Log& log) {
  std::map<std::string, std::vector<Series>> metrics;
  for (const RunRecord* run : group.runs) {
    for (auto& [name, series] : read_training_metrics(*run, log))
      metrics[name].push_back(std::move(series));
  }
  Value curves = Value::table();
  for (auto& [name, all] : metrics) curves.set(name, merge_curves(std::move(all), points));
  return curves;
}

Value chosen_checkpoint(const RunGroup& group) {
  const RunRecord* owner = nullptr;
  const Evaluation* best = nullptr;
  for (const RunRecord* run : group.runs) {
    for (const Evaluation& evaluation : run->curve) {
      if (best != nullptr && !run->criterion.prefers(evaluation, *best)) continue;
      owner = run;
      best = &evaluation;
    }
  }
  if (best == nullptr) return {};
  return Value::table({{"steps", best->step},
                       {"seconds", rounded(best->seconds)},
                       {"value", rounded(owner->criterion.value(*best))},
                       {"path", RunDirectory(owner->path).best().string()}});
}

/// The episode figures of the group's first run that has any.
Value episode_figures(const RunGroup& group, Log& log) {
  for (const RunRecord* run : group.runs) {
    const Path path = RunDirectory(run->path).figures();
    try {
      if (!std::filesystem::exists(path)) continue;
      Value figures = read_document(path);
      figures.set("run", run->path.string());
      return figures;
    } catch (const Failure& failure) {
      log.warn(failure.what());
    }
  }
  return {};
}

/// Seconds in each phase, and each worker's waiting, as means over the runs.
void add_times(Value& entry, const RunGroup& group) {
  const double share = 1 / static_cast<double>(group.runs.size());
  PhaseTimes time;
  std::vector<double> waiting;
  for (const RunRecord* run : group.runs) {
    time.add(phase_times_from_value(run->results.at("time")), share);
    const Value::Array& workers = run->results.at("workers").items();
    waiting.resize(std::max(waiting.size(), workers.size()));
    for (std::size_t i = 0; i < workers.size(); ++i)
      waiting[i] += share * workers[i].at("time").at("sync").number();
  }
  std::ranges::transform(time.seconds, time.seconds.begin(), rounded);
  std::ranges::transform(waiting, waiting.begin(), rounded);
  entry.set("time", to_value(time));
  entry.set("waiting", encode(waiting));
}

/// A sweep's own ranking decides the order, since held-out scores must play no part in a choice.
std::map<const RunGroup*, Value> order_as_sweep(const Value& sweep,
                                                std::vector<GroupStats>& group_stats) {
  std::map<std::string, std::size_t> positions;
  const Value::Array& trials = sweep.at("trials").items();
  for (std::size_t i = 0; i < trials.size(); ++i) positions[trials[i].at("trial").string()] = i;
  const auto position_of = [&](const GroupStats& stats) {
    const auto found = positions.find(stats.group->runs.front()->path.parent_path().filename());
    return found != positions.end() ? found->second : trials.size();
  };
  std::ranges::stable_sort(group_stats, {}, position_of);
  std::map<const RunGroup*, Value> entries;
  for (const GroupStats& stats : group_stats) {
    if (position_of(stats) == trials.size()) continue;
    Value& entry = entries[stats.group] = Value::table();
    for (const char* key : {"trial", "variant", "score", "confirmed", "winner"})
      entry.set(key, trials[position_of(stats)].at(key));
  }
  return entries;
}

Value report_data(const std::vector<Path>& paths, Log& log) {
  const std::vector<RunRecord> runs = load_runs(paths, log);
  const std::vector<RunGroup> groups = group_runs(runs, {});
  Comparison comparison = compare(groups, {});
  const SweepDirectory sweep(paths.front());
  std::map<const RunGroup*, Value> trials;
  if (paths.size() == 1 && sweep.holds_sweep())
    trials = order_as_sweep(sweep.read_summary(), comparison.group_stats);

  Value::Array entries;
  for (const GroupStats& stats : comparison.group_stats) {
    const RunGroup& group = *stats.group;
    Value& entry = entries.emplace_back(comparison.describe(stats));
    entry.erase("scores");
    entry.set("sweep", trials[&group]);
    entry.set("curves",
              learning_curves(group, comparison.criterion.metric, points_each(2 * groups.size())));
    entry.set("chosen", chosen_checkpoint(group));
    add_times(entry, group);
    if (entries.size() <= groups_with_training_metrics) {
      entry.set("training", training_curves(group, 40, log));
      entry.set("policies", policy_curves(group, 40));
    }
    if (entries.size() <= groups_with_figures) entry.set("figures", episode_figures(group, log));
  }
  const RunRecord& first = *comparison.group_stats.front().group->runs.front();
  Value data = Value::table({{"title", join(Names(paths.begin(), paths.end()))},
                             {"metric", comparison.criterion.metric},
                             {"split", comparison.criterion.split},
                             {"held_out", comparison.is_held_out},
                             {"enough_seeds", enough_seeds},
                             {"config", to_toml(first.results.at("config"))},
                             {"provenance", first.results.at("provenance")}});
  data.set("groups", std::move(entries));
  return data;
}

}  // namespace

std::string make_report(const std::vector<Path>& paths, Log& log) {
  std::string html =
      replace_all(replace_all(page_file("page.html"), "/*STYLE*/", page_file("page.css")),
                  "/*SCRIPT*/", page_file("charts.js") + task_scripts() + page_file("page.js"));
  // The data goes in last and with '<' escaped, so that no name can close the script element or be
  // taken for a placeholder.
  return replace_all(html, "/*DATA*/",
                     replace_all(to_json(report_data(paths, log)), "<", "\\u003c"));
}

}  // namespace rltrain
