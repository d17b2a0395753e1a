#include "report/curves.hpp"

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

/// Downsamples to at most `max_points` bins. Each has the mean y and the last x of its points.
void downsample(Series& series, std::size_t max_points) {
  const std::size_t size = series.x.size();
  if (size <= max_points) return;
  for (std::size_t i = 0; i < max_points; ++i) {
    const std::size_t first = size * i / max_points;
    const std::size_t end = size * (i + 1) / max_points;
    series.y[i] = mean(std::span(series.y).subspan(first, end - first));
    series.x[i] = series.x[end - 1];
  }
  series.x.resize(max_points);
  series.y.resize(max_points);
}

double value_at(const Series& series, double x) {
  const auto after =
      static_cast<std::size_t>(std::ranges::lower_bound(series.x, x) - series.x.begin());
  if (after == 0) return series.y.front();
  if (after == series.x.size()) return series.y.back();
  return std::lerp(series.y[after - 1], series.y[after],
                   (x - series.x[after - 1]) / (series.x[after] - series.x[after - 1]));
}

}  // namespace

Value merge_curves(std::vector<Series> all, std::size_t max_points) {
  std::erase_if(all, [](const Series& series) { return series.x.empty(); });
  if (all.empty()) return {};
  for (Series& series : all) downsample(series, max_points);
  Value::Array xs, mid, low, high;
  for (const double x :
       std::ranges::max_element(all, {}, [](const Series& series) { return series.x.back(); })->x) {
    std::vector<double> values;
    for (const Series& series : all) {
      if (series.has_ended || x <= series.x.back()) values.push_back(value_at(series, x));
    }
    xs.push_back(x >= 1000 ? Value(std::llround(x)) : Value(rounded(x)));
    mid.emplace_back(rounded(interquartile_mean(values)));
    low.emplace_back(rounded(quantile(values, 0.25)));
    high.emplace_back(rounded(quantile(values, 0.75)));
  }
  Value curve = Value::table({{"x", xs}, {"mid", mid}});
  if (all.size() > 1) {
    curve.set("low", low);
    curve.set("high", high);
  }
  return curve;
}

}  // namespace rltrain
