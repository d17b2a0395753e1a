#pragma once

#include <span>
#include <vector>

namespace rltrain {

double mean(std::span<const double> values);
/// The population standard deviation: the divisor is n.
double standard_deviation(std::span<const double> values);

/// Interpolates linearly between neighbours, as NumPy does. NaN for no values.
double quantile(std::vector<double> values, double share);
double median(std::vector<double> values);
/// The IQM (Agarwal et al., 2021): the mean without the floor(n / 4) lowest and highest values. It
/// is steadier than the median, and not swayed by one lucky seed. NaN for no values.
double interquartile_mean(std::vector<double> values);

/// The probability of improvement: P(a > b) + P(a = b) / 2, for one value drawn from each.
double probability_above(std::span<const double> a, std::vector<double> b);

/// A statistic with its 95% percentile-bootstrap interval, whose ends are NaN for fewer than two
/// values. The resampling is seeded and ignores order, so the same data gives the same interval.
struct Estimate {
  double value;
  double low;
  double high;
};

using Statistic = double (*)(std::vector<double>);

Estimate estimate(Statistic statistic, std::vector<double> values);
Estimate estimate_probability_above(std::vector<double> a, std::vector<double> b);

}  // namespace rltrain
