#include "metrics/statistics.hpp"

#include <cmath>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("statistics: IQM, quantiles and probability_above match hand-worked values") {
  CHECK(interquartile_mean({100, 1, 2, 3, 4, 5, 6, -100}) == 3.5);
  CHECK(interquartile_mean({9, 1, 2, 3, 100}) == doctest::Approx(14.0 / 3));
  CHECK(interquartile_mean({1, 2, 6}) == 3);
  CHECK(std::isnan(interquartile_mean({})));
  CHECK(quantile({4, 1, 2, 3}, 0.25) == 1.75);
  CHECK(median({1, INFINITY, 3}) == 3);
  CHECK(std::isinf(median({1, INFINITY, INFINITY, INFINITY})));
  CHECK(probability_above(std::vector<double>{1, 2, 3}, {2, 0}) == 4.5 / 6);
}

TEST_CASE("estimate: the bootstrap interval ignores order, and needs two values") {
  const Estimate one = estimate(interquartile_mean, {1, 5, 2, 9, 4, 7});
  const Estimate other = estimate(interquartile_mean, {9, 7, 5, 4, 2, 1});
  CHECK(one.low == other.low);
  CHECK(one.high == other.high);
  CHECK(std::isnan(estimate(median, {3}).low));
}

}  // namespace
}  // namespace rltrain::testing
