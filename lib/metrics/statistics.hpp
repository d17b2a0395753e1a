#pragma once

#include <span>

namespace rltrain {

double mean(std::span<const double> values);
/// Of the values themselves: the divisor is n.
double standard_deviation(std::span<const double> values);

}  // namespace rltrain
