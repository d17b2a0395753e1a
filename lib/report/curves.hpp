// Merges several runs' curves into one that is small enough to draw.
#pragma once

#include <vector>

#include "base/value.hpp"

namespace rltrain {

struct Series {
  std::vector<double> x;  // Rising.
  std::vector<double> y;
  /// If true, the last value extends to the right, so that the longest runs alone do not decide the
  /// end of a merged curve. If false, the series drops out after its last point.
  bool has_ended = true;
};

/// Returns {"x", "mid", "low", "high"}: the interquartile mean and the quartiles over the series,
/// at the x values of the longest one, downsampled to `max_points`. A single series has no "low" or
/// "high".
Value merge_curves(std::vector<Series> all, std::size_t max_points);

}  // namespace rltrain
