#include "metrics/mean_interval.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace rltrain {
namespace {

constexpr double normal_quantile = 1.959964;  // At 0.975.

/// Student's t at 0.975. Beyond the table, Fisher's expansion is good to three decimals.
double student_quantile(std::size_t degrees) {
  constexpr std::array table{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  if (degrees <= table.size()) return table[degrees - 1];
  const double x = 1 / static_cast<double>(degrees);
  return normal_quantile + x * (2.3723 + x * (2.8225 + x * 2.5558));
}

/// Wilson's interval of the share of values that are `high` and not `low`.
Estimate two_outcomes(double centre, double low, double high, double count) {
  const double share = (centre - low) / (high - low), z2 = normal_quantile * normal_quantile;
  const double middle = (share + z2 / (2 * count)) / (1 + z2 / count);
  const double radius =
      std::sqrt(z2 * share * (1 - share) / count + z2 * z2 / (4 * count * count)) /
      (1 + z2 / count);
  return {centre, std::min(centre, std::lerp(low, high, std::max(middle - radius, 0.0))),
          std::max(centre, std::lerp(low, high, std::min(middle + radius, 1.0)))};
}

}  // namespace

double standard_error(std::span<const double> values) {
  if (values.size() < 2) return 0;
  return standard_deviation(values) / std::sqrt(static_cast<double>(values.size() - 1));
}

Estimate estimate_mean(std::span<const double> values, bool may_be_share) {
  const double centre = mean(values), count = static_cast<double>(values.size());
  if (values.size() < 2) return {centre, NAN, NAN};
  const auto [least, most] = std::ranges::minmax(values);
  const auto has_only = [&](double a, double b) {
    return std::ranges::all_of(values, [=](double value) { return value == a || value == b; });
  };
  if (has_only(0, 1) && (may_be_share || least < most)) return two_outcomes(centre, 0, 1, count);
  if (least == most) return {least, least, least};
  constexpr std::size_t too_many_for_chance = 5;
  if (values.size() >= too_many_for_chance && has_only(least, most))
    return two_outcomes(centre, least, most, count);

  // Hall's (1992) cubic removes the skew from t = (mean - μ) / standard error. Each end is the
  // further of the plain one and the corrected one, since a sample understates a long tail.
  const double deviation = standard_deviation(values), t = student_quantile(values.size() - 1);
  double skewness = 0;
  for (const double value : values) skewness += std::pow((value - centre) / deviation, 3) / count;
  const double a = skewness / (6 * std::sqrt(count));
  const auto skewed = [a](double quantile) {
    return std::abs(a) < 1e-9 ? quantile : (std::cbrt(1 + 6 * a * (quantile - a)) - 1) / (2 * a);
  };
  const double error = standard_error(values);
  return {centre, centre - error * std::max(t, skewed(t)),
          centre - error * std::min(-t, skewed(-t))};
}

}  // namespace rltrain
