#include "report/curves.hpp"

#include <algorithm>
#include <cmath>

#include "base/matrix.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

double value_at(const std::vector<double>& xs, const std::vector<double>& values, double x) {
  const auto after = static_cast<std::size_t>(std::ranges::lower_bound(xs, x) - xs.begin());
  if (after == 0) return values.front();
  if (after == xs.size()) return values.back();
  return std::lerp(values[after - 1], values[after],
                   (x - xs[after - 1]) / (xs[after] - xs[after - 1]));
}

CurvePoint summarize(double x, const std::vector<double>& values, Band band) {
  const double mid = interquartile_mean(values);
  if (band == Band::quartiles || values.size() == 1)
    return {x, mid, quantile(values, 0.25), quantile(values, 0.75), values.size()};
  const Estimate interval = estimate(interquartile_mean, values);
  return {x, mid, interval.low, interval.high, values.size()};
}

}  // namespace

Curve merge_curves(std::span<const Series> all, Axis axis, Band band) {
  if (all.empty()) return {};
  const Series& furthest = *std::ranges::max_element(
      all, {}, [axis](const Series& series) { return series.along(axis).back(); });
  Curve curve;
  for (const double x : furthest.along(axis)) {
    std::vector<double> values;
    for (const Series& series : all) {
      if (series.has_ended || x <= series.along(axis).back())
        values.push_back(value_at(series.along(axis), series.values, x));
    }
    curve.push_back(summarize(x, values, band));
  }
  return curve;
}

std::vector<ThinnedPoint> thin(const Curve& curve, std::size_t limit) {
  std::vector<ThinnedPoint> kept;
  if (curve.size() <= limit) {
    for (const CurvePoint& point : curve) kept.push_back({point, point.mid});
    return kept;
  }
  kept.push_back({curve.front(), curve.front().mid});
  const std::size_t stretches = limit / 2 - 1;
  for (std::size_t i = 0; i < stretches; ++i) {
    const std::span stretch = Range{1, curve.size() - 2}.part(i, stretches).of(curve);
    double mean = 0;
    for (const CurvePoint& point : stretch) mean += point.mid / static_cast<double>(stretch.size());
    // Of equal values, the lowest is the first and the highest the last, so the two always differ.
    const auto [lowest, highest] = std::ranges::minmax_element(stretch, {}, &CurvePoint::mid);
    kept.push_back({*std::min(lowest, highest), mean});
    kept.push_back({*std::max(lowest, highest), mean});
  }
  kept.push_back({curve.back(), curve.back().mid});
  return kept;
}

}  // namespace rltrain
