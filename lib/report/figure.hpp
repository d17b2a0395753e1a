// A figure for a paper, and its numbers.
#pragma once

#include "report/curves.hpp"

namespace rltrain {

struct Figure {
  struct Line {
    std::string name;
    Curve curve;
    std::size_t runs;
  };

  std::vector<Line> lines;
  std::string metric;
  Axis axis;
  Band band;
  std::string x_title, y_title;
};

/// A line for each group that has `metric`. That is an evaluation's "SPLIT/METRIC", or "METRIC" on
/// the selection split, or else a training metric. Throws UsageError if no group has it.
Figure make_figure(const std::vector<RunGroup>& groups, const Names& names,
                   const std::string& metric, Axis axis, Band band, Log& log);

/// Every point, in full precision.
std::string to_csv(const Figure& figure);
/// Throws UsageError if there are more lines than can be told apart.
std::string to_svg(const Figure& figure);

}  // namespace rltrain
