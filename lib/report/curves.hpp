// Merges several runs' series into one curve, and thins that for drawing.
#pragma once

#include "report/series.hpp"

namespace rltrain {

/// The band over the runs: the 25th to the 75th percentile, or a 95% bootstrap interval of the
/// interquartile mean.
enum class Band { quartiles, interval };

struct CurvePoint {
  double x;
  double mid;        // The interquartile mean.
  double low, high;  // Both are `mid` where there is one run.
  std::size_t runs;
};

using Curve = std::vector<CurvePoint>;

/// A point for each x of the series that reaches furthest. The other series are interpolated
/// linearly, and hold their first value before they begin.
Curve merge_curves(std::span<const Series> all, Axis axis, Band band = Band::quartiles);

/// A point kept from a curve, with the mean of `mid` over the stretch of points that it represents.
struct ThinnedPoint : CurvePoint {
  double mean;
};

/// Downsamples to at most `limit` points (`limit` ≥ 4): the two ends, and between them each
/// stretch's lowest and highest point. So no value is made up, and no peak is lost.
std::vector<ThinnedPoint> thin(const Curve& curve, std::size_t limit);

}  // namespace rltrain
