#include "metrics/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace rltrain {

Histogram::Histogram(std::span<const float> values) {
  auto finite = values | std::views::filter([](float value) { return std::isfinite(value); });
  if (finite.empty()) return;
  least = greatest = finite.front();
  for (const double value : finite) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    count += 1;
    sum += value;
    squares += value * value;
  }
  const double scale = greatest > least ? double(buckets.size()) / (greatest - least) : 0;
  for (const double value : finite)
    buckets[std::min(static_cast<std::size_t>((value - least) * scale), buckets.size() - 1)] += 1;
}

double Histogram::upper_edge(std::size_t bucket) const {
  return std::lerp(least, greatest, double(bucket + 1) / double(buckets.size()));
}

}  // namespace rltrain
