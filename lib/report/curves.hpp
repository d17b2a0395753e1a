// Several runs' curves as one, small enough to draw.
#pragma once

#include <vector>

#include "base/value.hpp"

namespace rltrain {

struct Series {
  std::vector<double> x;  // Rising.
  std::vector<double> y;
  /// A run that has ended keeps its last value from then on, so that the slow ones alone do not
  /// decide the end of a curve. One that was cut short drops out.
  bool has_ended = true;
};

/// {"x", "mid", "low", "high"}: the interquartile mean and the quartiles over the series, on the
/// points of the one that goes furthest, averaged down to `most_points`. A single series has no
/// band.
Value merge_curves(std::vector<Series> all, std::size_t most_points);

}  // namespace rltrain
