#include "report/report.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/text/base64.hpp"
#include "base/text/json.hpp"
#include "base/text/quantities.hpp"
#include "config/toml_writer.hpp"
#include "report/comparison.hpp"
#include "report/curves.hpp"
#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "train/loop/run_stats.hpp"

namespace rltrain {
namespace {

// These keep the page small, however many runs there are.
constexpr std::size_t groups_with_all_metrics = 30;
constexpr std::size_t groups_with_figures = 10;
constexpr std::size_t learning_points = 20'000, points_of_a_metric = 1200;

std::size_t share_of(std::size_t points, std::size_t curves) {
  return std::clamp<std::size_t>(points / curves, 10, 2000);
}

/// The runs' position on the other axis, as a curve with the same x.
Curve other_axis(std::vector<Series> all, Axis axis) {
  for (Series& series : all)
    series.values = series.along(axis == Axis::steps ? Axis::seconds : Axis::steps);
  return merge_curves(all, axis);
}

/// {"x", "mid", "other"}; with several runs "low" and "high"; and "mean" if it is thinned. "other"
/// is the seconds at those steps, or the steps at those seconds.
Value describe_curve(const std::vector<Series>& all, Axis axis, std::size_t limit) {
  const Curve curve = merge_curves(all, axis);
  if (curve.empty()) return {};
  const auto shorten = [](double value) {
    return std::abs(value) >= 1000 && std::abs(value) < 1e15 ? Value(std::llround(value))
                                                             : Value(rounded(value));
  };
  const std::vector<ThinnedPoint> points = thin(curve, limit);
  Value described = Value::table();
  const auto add = [&](const char* key, double ThinnedPoint::* member) {
    Value::Array values;
    for (const ThinnedPoint& point : points) values.push_back(shorten(point.*member));
    described.set(key, std::move(values));
  };
  add("x", &ThinnedPoint::x);
  add("mid", &ThinnedPoint::mid);
  const Curve other = other_axis(all, axis);
  Value::Array& others = described.set("other", Value::Array()).items();
  for (const ThinnedPoint& point : points)
    others.push_back(shorten(std::ranges::lower_bound(other, point.x, {}, &CurvePoint::x)->mid));
  if (all.size() > 1) add("low", &ThinnedPoint::low);
  if (all.size() > 1) add("high", &ThinnedPoint::high);
  if (points.size() < curve.size()) add("mean", &ThinnedPoint::mean);
  return described;
}

Value describe_on_both_axes(const std::vector<Series>& all, std::size_t limit) {
  return Value::table({{"steps", describe_curve(all, Axis::steps, limit)},
                       {"seconds", describe_curve(all, Axis::seconds, limit)}});
}

void add_curves(Value& entry, const RunGroup& group, std::size_t position, std::size_t groups,
                Log& log) {
  const Criterion& criterion = group.runs.front()->criterion;
  GroupSeries evaluated = evaluated_series(group);
  const std::string selection = criterion.split + "/" + criterion.metric;
  const std::size_t points =
      share_of(points_of_a_metric, std::min(groups, groups_with_all_metrics));
  const bool has_all = position < groups_with_all_metrics;
  entry.set("curves", describe_on_both_axes(
                          evaluated[selection],
                          std::max(share_of(learning_points, 2 * groups), has_all ? points : 0)));
  if (!has_all) return;
  // Beside other splits, the selection split is worth drawing again.
  const auto has_its_metric = [&](const auto& series) {
    return series.first.substr(series.first.find('/') + 1) == criterion.metric;
  };
  if (std::ranges::count_if(evaluated, has_its_metric) == 1) evaluated.erase(selection);
  Value others = Value::table(), training = Value::table();
  for (const auto& [name, all] : evaluated) others.set(name, describe_on_both_axes(all, points));
  for (const auto& [name, all] : training_series(group, log))
    training.set(name, describe_curve(all, Axis::steps, points));
  entry.set("evaluated", std::move(others));
  entry.set("training", std::move(training));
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

/// The video of the best checkpoint, from the group's first run that has one of a modest size.
Value best_video(const RunGroup& group) {
  constexpr std::uintmax_t largest_video = 8'000'000;
  for (const RunRecord* run : group.runs) {
    const Value* step = run->results.find_path("best.step");
    if (step == nullptr) continue;
    const Path path = RunDirectory(run->path).video(step->integer());
    std::error_code absent;
    if (std::filesystem::file_size(path, absent) > largest_video) continue;
    return Value::table(
        {{"run", run->path.string()}, {"step", *step}, {"gif", encode_base64(read_file(path))}});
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

/// Random play's score, each topic among the runs' findings, and a single run's interval.
void add_verdict(Value& entry, const RunGroup& group) {
  std::vector<double> baselines;
  Value findings = Value::table();
  for (const RunRecord* run : group.runs) {
    if (std::isfinite(run->baseline())) baselines.push_back(run->baseline());
    for (const Value& finding : run->findings()) {
      const std::string& topic = finding.at("topic").string();
      if (findings.find(topic) == nullptr)
        findings.set(topic, Value::table({{"detail", finding.at("detail")}, {"runs", 0}}));
      Value& count = *findings.find(topic)->find("runs");
      count = count.integer() + 1;
    }
  }
  if (!baselines.empty()) entry.set("baseline", rounded(mean(baselines)));
  if (!findings.members().empty()) entry.set("findings", findings);
  const Value* interval = group.runs.front()->results.find_path("best.interval");
  if (group.runs.size() == 1 && interval != nullptr) entry.set("interval", *interval);
}

/// The deepest folder that holds all the group's runs.
std::string folder_of(const RunGroup& group) {
  Path folder = group.runs.front()->path;
  for (const RunRecord* run : group.runs) {
    while (std::ranges::mismatch(folder, run->path).in1 != folder.end())
      folder = folder.parent_path();
  }
  return folder;
}

/// Numbers the sweeps that the runs belong to, and describes them.
class Sweeps {
 public:
  explicit Sweeps(const std::vector<RunRecord>& runs) {
    for (const RunRecord& run : runs) {
      if (run.trial != nullptr && std::ranges::count(summaries_, run.sweep.get()) == 0)
        summaries_.push_back(run.sweep.get());
      loaded_.insert(run.trial);
    }
  }

  bool has_any() const { return !summaries_.empty(); }

  /// Runs outside any sweep come first, then the winners, then each sweep's own ranking: held-out
  /// scores must play no part in a choice.
  auto order_of(const RunRecord& run) const {
    if (run.trial == nullptr) return std::tuple(0, 0L, 0L);
    return std::tuple(run.trial->at("winner") == true ? 1 : 2, position_of(run),
                      run.trial - run.sweep->at("trials").items().data());
  }

  Value describe_trial(const RunRecord& run) const {
    return run.trial != nullptr ? describe_trial(*run.trial, position_of(run)) : Value();
  }

  Value::Array describe() const {
    Value::Array all;
    for (const Value* summary : summaries_) {
      Value& entry = all.emplace_back(Value::table({{"directory", summary->at("directory")}}));
      for (const char* key : {"method", "score"}) entry.set(key, summary->at("sweep").at(key));
      entry.set("log_parameters", log_parameters(*summary));
      // The report may be of only some trials, and still needs the winners and the ancestors.
      Value::Array& absent = entry.set("absent", Value::Array()).items();
      for (const Value& trial : summary->at("trials").items()) {
        if (!loaded_.contains(&trial) &&
            (trial.at("winner") == true || entry.at("method") == "pbt"))
          absent.push_back(describe_trial(trial, std::ssize(all) - 1));
      }
    }
    return all;
  }

 private:
  static Value describe_trial(const Value& trial, std::ptrdiff_t sweep) {
    Value entry = Value::table({{"sweep", sweep}});
    for (const char* key : {"trial", "variant", "parameters", "score", "confirmed", "winner",
                            "budget", "steps", "parent", "forked_at"}) {
      if (const Value* value = trial.find(key)) entry.set(key, *value);
    }
    return entry;
  }

  static Value::Array log_parameters(const Value& summary) {
    Value::Array keys;
    const Value* parameters = summary.find_path("sweep.parameters");
    for (const auto& [key, range] : parameters != nullptr ? flatten(*parameters) : Value::Table()) {
      if (key.ends_with(".log")) keys.emplace_back(key.substr(0, key.rfind('.')));
    }
    return keys;
  }

  std::ptrdiff_t position_of(const RunRecord& run) const {
    return std::ranges::find(summaries_, run.sweep.get()) - summaries_.begin();
  }

  std::vector<const Value*> summaries_;
  std::set<const Value*> loaded_;  // The trials that the report has runs of.
};

std::string algorithm_of(const RunRecord& run) { return run.setting("algorithm.kind").string(); }

/// A plug-in may have only its library's name.
std::string environment_of(const RunRecord& run) {
  const Value id = run.setting("env.id");
  return id.is_null() ? Path(run.setting("env.library").string()).stem().string() : id.string();
}

Value distinct_names(const std::vector<RunRecord>& runs, std::string (*name_of)(const RunRecord&)) {
  std::set<std::string> names;
  for (const RunRecord& run : runs) names.insert(name_of(run));
  return Value::Array(names.begin(), names.end());
}

Value report_data(const std::vector<RunRecord>& runs, Log& log) {
  const std::vector<RunGroup> groups = group_trials(runs, log);
  Comparison comparison = compare(groups, {});
  const Sweeps sweeps(runs);
  std::ranges::stable_sort(comparison.group_stats, {}, [&](const GroupStats& stats) {
    return sweeps.order_of(*stats.group->runs.front());
  });

  Value::Array entries;
  for (const GroupStats& stats : comparison.group_stats) {
    const RunGroup& group = *stats.group;
    Value entry = comparison.describe(stats);
    entry.erase("scores");
    entry.set("source", group.runs.front()->source);
    entry.set("sweep", sweeps.describe_trial(*group.runs.front()));
    if (entry.at("sweep").is_null()) entry.set("id", identity_of(*group.runs.front()));
    if (entry.at("sweep").is_null() && sweeps.has_any()) entry.set("folder", folder_of(group));
    const auto steps_of = [](const RunRecord* run) { return run->results.at("steps").number(); };
    if (std::isnan(stats.steps))
      entry.set("steps_so_far", steps_of(std::ranges::max(group.runs, {}, steps_of)));
    add_verdict(entry, group);
    entry.set("chosen", chosen_checkpoint(group));
    add_curves(entry, group, entries.size(), groups.size(), log);
    add_times(entry, group);
    if (entries.size() < groups_with_figures) {
      entry.set("figures", episode_figures(group, log));
      entry.set("video", best_video(group));
    }
    entries.push_back(std::move(entry));
  }
  const RunRecord& first = *comparison.group_stats.front().group->runs.front();
  Value data = Value::table({{"algorithms", distinct_names(runs, algorithm_of)},
                             {"environments", distinct_names(runs, environment_of)},
                             {"sweeps", sweeps.describe()},
                             {"metric", comparison.criterion.metric},
                             {"is_lower_better", comparison.criterion.goal == Goal::min},
                             {"split", comparison.criterion.split},
                             {"held_out", comparison.is_held_out},
                             {"enough_seeds", enough_seeds},
                             {"setting_digits", groups.front().digits},
                             {"config", to_toml(first.results.at("config"))},
                             {"first_settings", first.results.at("config")},
                             {"provenance", first.results.at("provenance")}});
  data.set("groups", std::move(entries));
  return data;
}

std::string page_file(const std::string& name) {
  return std::string(embedded_file("report/page/" + name));
}

/// The page's own scripts, and the report.js of every task that draws sections of its own.
std::string scripts() {
  std::string all;
  for (const char* name : {"elements", "tips", "view", "scales", "charts", "saving", "filter",
                           "table", "sections", "lineage"})
    all += page_file(name + std::string(".js"));
  for (const auto& [path, text] : embedded_files()) {
    if (path.ends_with("/report.js")) all += text;
  }
  return all + page_file("page.js");
}

}  // namespace

Report make_report(const std::vector<Path>& paths, Log& log, Reloading reloading) {
  const std::vector<RunRecord> runs = load_runs(paths, log);
  Value data = report_data(runs, log);
  data.set("title", join(Names(paths.begin(), paths.end())));
  data.set("reloads", reloading == Reloading::yes);
  const std::string html =
      replace_all(replace_all(page_file("page.html"), "/*STYLE*/", page_file("page.css")),
                  "/*SCRIPT*/", scripts());
  // The data goes in last and with '<' escaped, so that no name can close the script element or be
  // taken for a placeholder.
  return {replace_all(html, "/*DATA*/", replace_all(to_json(data), "<", "\\u003c")),
          std::ranges::count(runs, "running", &RunRecord::status) > 0};
}

}  // namespace rltrain
