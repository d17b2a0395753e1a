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

}  // namespace

Figure make_figure(const std::vector<RunGroup>& groups, const Names& names,
                   const std::string& metric, Axis axis, Band band, Log& log) {
  AllSeries all;
  for (const RunGroup& group : groups) all.push_back(evaluated_series(group));
  std::string name = groups.front().runs.front()->criterion.split + "/" + metric;
  if (!has_metric(all, name)) name = metric;
  if (!has_metric(all, name)) {
    for (std::size_t i = 0; i < groups.size(); ++i) all[i].merge(training_series(groups[i], log));
  }
  if (!has_metric(all, name)) refuse_metric(all, metric);

  const char* x_title = axis == Axis::steps ? "Steps" : "Seconds";
  Figure figure{{}, name, axis, band, x_title, title_of(name)};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::vector<Series>& series = all[i][name];
    if (series.empty()) {
      log.warn(fmt::format("{} has no {}, so it is left out", names[i], name));
    } else {
      figure.lines.push_back({names[i], merge_curves(series, axis, band), series.size()});
    }
  }
  return figure;
}

std::string to_csv(const Figure& figure) {
  Value::Array rows;
  for (const Figure::Line& line : figure.lines) {
    for (const auto& [x, mid, low, high, runs] : line.curve) {
      rows.push_back(Value::table({{"group", line.name},
                                   {"metric", figure.metric},
                                   {axis_names()[static_cast<std::size_t>(figure.axis)],
                                    figure.axis == Axis::steps ? Value(std::llround(x)) : Value(x)},
                                   {"runs", runs},
                                   {"iqm", mid},
                                   {figure.band == Band::quartiles ? "q25" : "ci_low", low},
                                   {figure.band == Band::quartiles ? "q75" : "ci_high", high}}));
    }
  }
  return to_csv(rows);
}

}  // namespace rltrain
