#include "report/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text/suggestion.hpp"
#include "report/csv.hpp"

namespace rltrain {
namespace {

using AllSeries = std::vector<GroupSeries>;  // By group.

bool has_metric(const AllSeries& all, const std::string& name) {
  return std::ranges::any_of(all, [&](const GroupSeries& series) { return series.contains(name); });
}

[[noreturn]] void refuse_metric(const AllSeries& all, const std::string& metric) {
  std::set<std::string> known;
  for (const GroupSeries& group : all) {
    for (const auto& [name, series] : group) known.insert(name);
  }
  if (known.empty()) throw Failure("these runs have logged nothing yet");
  throw UsageError(fmt::format("no run has the metric '{}'; they have {}", metric,
                               join(Names(known.begin(), known.end()))));
}

std::string title_of(const std::string& name) {
  const std::size_t slash = name.find('/');
  std::string title = replace_all(name.substr(slash + 1), "_", " ");
  title.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(title.front())));
  return slash == std::string::npos ? title : fmt::format("{} ({})", title, name.substr(0, slash));
}

/// The series of each group, and the full name of `metric` among them.
std::pair<AllSeries, std::string> find_series(const std::vector<RunGroup>& groups,
                                              const std::string& metric, Log& log) {
  AllSeries all;
  for (const RunGroup& group : groups) all.push_back(evaluated_series(group));
  const auto some =
      std::ranges::find_if(groups, [](const RunGroup& group) { return !group.runs.empty(); });
  std::string name = some->runs.front()->criterion.split + "/" + metric;
  if (!has_metric(all, name)) name = metric;
  if (!has_metric(all, name)) {
    for (std::size_t i = 0; i < groups.size(); ++i) all[i].merge(training_series(groups[i], log));
  }
  if (!has_metric(all, name)) refuse_metric(all, metric);
  return {std::move(all), name};
}

/// Drops the names that no line has, so that the styles are used in order.
Figure without_unused_names(Figure figure) {
  std::map<std::size_t, std::size_t> positions;
  for (const Figure::Line& line : figure.lines) positions[line.group];
  Names used;
  for (auto& [group, position] : positions) {
    position = used.size();
    used.push_back(figure.names[group]);
  }
  for (Figure::Line& line : figure.lines) line.group = positions.at(line.group);
  figure.names = std::move(used);
  return figure;
}

}  // namespace

Figure make_figure(const std::vector<RunGroup>& groups, const Names& names,
                   const FigureRequest& request, Log& log) {
  Figure figure{
      names, {}, "", request.axis, request.band, request.axis == Axis::steps ? "Steps" : "Seconds",
      ""};
  for (const std::string& task :
       request.task_key ? task_names(groups, *request.task_key) : Names(1)) {
    std::vector<RunGroup> shown = groups;
    for (RunGroup& group : shown) {
      std::erase_if(group.runs, [&](const RunRecord* run) {
        return request.task_key && run->task_name(*request.task_key) != task;
      });
    }
    auto [all, name] = find_series(shown, request.metric, log);
    figure.metric = name;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const std::vector<Series>& series = all[group][name];
      if (series.empty()) {
        log.warn(fmt::format("{} has no {}{}, so it is left out", names[group], name,
                             task.empty() ? "" : " on " + task));
      } else {
        figure.lines.push_back(
            {group, task, merge_curves(series, request.axis, request.band), series.size()});
      }
    }
  }
  figure.y_title = title_of(figure.metric);
  return without_unused_names(std::move(figure));
}

Figure make_profile(const ScoreGrid& grid, const Names& names, Log& log) {
  constexpr int intervals = 200;
  std::map<std::size_t, TaskScores> complete;  // By row.
  double low = 0, high = 1;
  for (std::size_t row = 0; row < grid.rows.size(); ++row) {
    const std::optional<TaskScores> scores = grid.scores_of(grid.rows[row]);
    if (const Names gaps = grid.gaps_of(grid.rows[row]); !gaps.empty())
      log.warn(fmt::format("{} lacks {}{}", names[row], join(gaps, "; "),
                           scores ? "" : ", so it is left out"));
    if (!scores) continue;
    for (const std::vector<double>& runs : complete[row] = *scores) {
      low = std::min(low, std::ranges::min(runs));
      high = std::max(high, std::ranges::max(runs));
    }
  }
  if (complete.empty()) throw UsageError("no group has completed runs on every task");
  std::vector<double> thresholds;
  for (int i = 0; i <= intervals; ++i)
    thresholds.push_back(std::lerp(low, high, static_cast<double>(i) / intervals));

  Figure figure{names,
                {},
                "profile",
                std::nullopt,
                Band::interval,
                "Normalised score",
                "Share of runs above it"};
  for (const auto& [row, scores] : complete) {
    Figure::Line& line = figure.lines.emplace_back(row, "", Curve(), 0);
    for (const std::vector<double>& runs : scores) line.runs += runs.size();
    auto threshold = thresholds.begin();
    for (const auto& [share, least, most] : estimate_profile(scores, thresholds)) {
      const bool has_band = !std::isnan(least);
      line.curve.push_back(
          {*threshold++, share, has_band ? least : share, has_band ? most : share, line.runs});
    }
  }
  return without_unused_names(std::move(figure));
}

std::string to_csv(const Figure& figure) {
  const bool has_quartiles = figure.band == Band::quartiles;
  const std::string x_column =
      figure.axis ? axis_names()[static_cast<std::size_t>(*figure.axis)] : "score";
  Value::Array rows;
  for (const Figure::Line& line : figure.lines) {
    for (const auto& [x, mid, low, high, runs] : line.curve) {
      rows.push_back(drop_unset(
          Value::table({{"group", figure.names[line.group]},
                        {"task", line.task.empty() ? Value() : line.task},
                        {"metric", figure.metric},
                        {x_column, figure.axis == Axis::steps ? Value(std::llround(x)) : Value(x)},
                        {"runs", runs},
                        {figure.axis ? "iqm" : "share", mid},
                        {has_quartiles ? "q25" : "ci_low", low},
                        {has_quartiles ? "q75" : "ci_high", high}})));
    }
  }
  return to_csv(rows);
}

}  // namespace rltrain
