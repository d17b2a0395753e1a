#pragma once

#include <cmath>

#include "base/function_ref.hpp"
#include "base/random.hpp"
#include "metrics/statistics.hpp"

namespace rltrain {

/// A bootstrap sample, drawn with replacement. It is sorted if `values` is.
inline std::vector<double> resample(const std::vector<double>& values, Random& random) {
  std::vector<std::size_t> times(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) ++times[random.below(values.size())];
  std::vector<double> drawn;
  drawn.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) drawn.insert(drawn.end(), times[i], values[i]);
  return drawn;
}

/// `value` with the 95% percentile interval of `replicate`, which has none if `count` is below 2.
inline Estimate bootstrap(double value, std::size_t count, FunctionRef<double(Random&)> replicate) {
  if (count < 2) return {value, NAN, NAN};
  Random random;
  std::vector<double> replicates(2000);
  for (double& replica : replicates) replica = replicate(random);
  return {value, quantile(replicates, 0.025), quantile(replicates, 0.975)};
}

}  // namespace rltrain
