// What one run has logged, metric by metric.
#pragma once

#include <map>

#include "report/runs.hpp"

namespace rltrain {

enum class Axis { steps, seconds };
const Names& axis_names();

/// The values that are finite, in order of step.
struct Series {
  std::vector<double> steps, seconds, values;
  /// If true, the last value extends to the right, so that the longest runs alone do not decide the
  /// end of a merged curve. If false, the series drops out after its last point.
  bool has_ended = true;

  const std::vector<double>& along(Axis axis) const {
    return axis == Axis::steps ? steps : seconds;
  }
};

/// Maps a metric's name to one series for each of the group's runs that has the metric.
using GroupSeries = std::map<std::string, std::vector<Series>>;

/// The names are "SPLIT/METRIC".
GroupSeries evaluated_series(const RunGroup& group);
/// From metrics.jsonl. A line that does not parse, such as the last of a live run, is skipped.
GroupSeries training_series(const RunGroup& group, Log& log);

}  // namespace rltrain
