#pragma once

#include "metrics/statistics.hpp"

namespace rltrain {

/// Of the mean. 0 for fewer than two values.
double standard_error(std::span<const double> values);

/// The mean of independent values, with a 95% interval: Wilson's if there are only two outcomes,
/// and otherwise Student's, widened for skew. Its ends are NaN for fewer than two values.
/// If `may_be_share`, values that are all 0, or all 1, are taken for one of those two outcomes.
Estimate estimate_mean(std::span<const double> values, bool may_be_share = true);

}  // namespace rltrain
