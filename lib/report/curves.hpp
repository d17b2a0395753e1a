// Merges several runs' series into one curve, and thins that for drawing.
#pragma once

#include "report/series.hpp"

namespace rltrain {

/// Over the runs: the 25th to the 75th percentile, or a 95% bootstrap interval of the middle.
enum class Band { quartiles, interval };

struct CurvePoint {
  double x;
  double mid;        // The interquartile mean.
  double low, high;  // Both are `mid` where there is one run.
  std::size_t runs;
};

using Curve = std::vector<CurvePoint>;

/// A point for each x of the series that reaches furthest. The others are interpolated linearly,
/// and hold their first value before they begin.
Curve merge_curves(std::span<const Series> all, Axis axis, Band band = Band::quartiles);

/// One of a curve's own points, with the mean of `mid` over those that it stands for.
struct ThinnedPoint : CurvePoint {
  double mean;
};

/// At most `limit` points, which is at least 4: the two ends, and between them each stretch's
/// lowest and highest. So no value is made up, and no peak is lost.
std::vector<ThinnedPoint> thin(const Curve& curve, std::size_t limit);

}  // namespace rltrain
