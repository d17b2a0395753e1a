#include "metrics/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "metrics/bootstrap.hpp"

namespace rltrain {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size()));
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const double below = values[static_cast<std::size_t>(position)];
  const double above = values[static_cast<std::size_t>(std::ceil(position))];
  // Equal neighbours may both be infinite.
  return below == above ? below : below + (position - std::floor(position)) * (above - below);
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

double interquartile_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t cut = values.size() / 4;
  return mean(std::span(values).subspan(cut, values.size() - 2 * cut));
}

double probability_above(std::span<const double> a, std::vector<double> b) {
  std::ranges::sort(b);
  double wins = 0;
  for (const double value : a) {
    const auto ties = std::ranges::equal_range(b, value);
    wins += static_cast<double>(ties.begin() - b.begin()) + static_cast<double>(ties.size()) / 2;
  }
  return wins / static_cast<double>(a.size() * b.size());
}

Estimate estimate(Statistic statistic, std::vector<double> values) {
  std::ranges::sort(values);
  return bootstrap(statistic(values), values.size(),
                   [&](Random& random) { return statistic(resample(values, random)); });
}

Estimate estimate_probability_above(std::vector<double> a, std::vector<double> b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  return bootstrap(probability_above(a, b), std::min(a.size(), b.size()), [&](Random& random) {
    const std::vector<double> drawn = resample(a, random);
    return probability_above(drawn, resample(b, random));
  });
}

}  // namespace rltrain
