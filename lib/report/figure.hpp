// A figure for a paper, and its numbers.
#pragma once

#include "report/curves.hpp"
#include "report/score_grid.hpp"

namespace rltrain {

struct Figure {
  struct Line {
    std::size_t group;  // In `names`.
    std::string task;   // Its panel's title. Empty if there is one panel.
    Curve curve;
    std::size_t runs;
  };

  Names names;
  std::vector<Line> lines;  // Task by task.
  std::string metric;
  /// Unset for a performance profile, whose x is a normalised score.
  std::optional<Axis> axis;
  Band band;
  std::string x_title, y_title;
};

struct FigureRequest {
  /// An evaluation's "SPLIT/METRIC", or "METRIC" on the selection split, or else a training metric.
  std::string metric;
  Axis axis;
  Band band;
  /// The key whose values each get a panel.
  std::optional<std::string> task_key;
};

/// A line for each group that has the metric. Throws UsageError if none has it.
Figure make_figure(const std::vector<RunGroup>& groups, const Names& names,
                   const FigureRequest& request, Log& log);
/// A line for each row that has every task: the share of its runs above each normalised score.
Figure make_profile(const ScoreGrid& grid, const Names& names, Log& log);

/// Every point, in full precision.
std::string to_csv(const Figure& figure);
/// Throws UsageError if there are more lines than can be told apart.
std::string to_svg(const Figure& figure);

}  // namespace rltrain
