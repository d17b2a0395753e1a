#pragma once

#include "metrics/statistics.hpp"

namespace rltrain {

/// Of the mean. 0 for fewer than two values.
double standard_error(std::span<const double> values);

/// The mean of independent values, with a 95% interval: Wilson's if there are only two outcomes,
/// and otherwise Student's, widened for skew. Its ends are NaN for fewer than two values.
Estimate estimate_mean(std::span<const double> values);

}  // namespace rltrain
