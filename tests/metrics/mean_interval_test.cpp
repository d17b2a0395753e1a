#include "metrics/mean_interval.hpp"

#include <cmath>

#include "metrics/over_tasks.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("estimate_mean: Student's and Wilson's intervals match the tables") {
  const Estimate symmetric = estimate_mean(std::vector<double>{1, 2, 3, 4, 5});
  CHECK(symmetric.high - 3 == doctest::Approx(2.776 * std::sqrt(0.5)));
  CHECK(estimate_mean(std::vector<double>(20, 1)).low == doctest::Approx(0.8389).epsilon(1e-4));
  CHECK(estimate_mean(std::vector<double>(20, 500)).low == 500);
  CHECK(estimate_mean(std::vector<double>(20, 0), false).high == 0);
  CHECK(std::isnan(estimate_mean(std::vector<double>{7}).low));
}

TEST_CASE("estimate_mean: about 95% of intervals cover the true mean, with skew too") {
  struct Returns {
    const char* name;
    double mean;
    double (*draw)(Random&);
  };
  const Returns kinds[] = {
      {"normal", 0, [](Random& random) { return random.normal(); }},
      {"exponential", 1, [](Random& random) { return -std::log(1 - random.uniform()); }},
      {"log-normal, negated", -std::exp(0.5),
       [](Random& random) { return -std::exp(random.normal()); }},
      {"success", 0.9, [](Random& random) { return random.uniform() < 0.9 ? 1.0 : 0.0; }},
      {"crashes", 160,
       [](Random& random) { return (random.uniform() < 0.2 ? -100 : 225) + 20 * random.normal(); }},
      {"capped at a time limit", 500 * (1 - std::exp(-1.0)),
       [](Random& random) { return std::min(-500 * std::log(1 - random.uniform()), 500.0); }}};
  Random random(Seed(7));
  for (const Returns& kind : kinds) {
    for (const std::size_t episodes : {20, 200}) {
      constexpr int trials = 2000;
      double covered = 0;
      std::vector<double> returns(episodes);
      for (int trial = 0; trial < trials; ++trial) {
        for (double& value : returns) value = kind.draw(random);
        const Estimate estimate = estimate_mean(returns);
        covered += estimate.low <= kind.mean && kind.mean <= estimate.high ? 1.0 / trials : 0;
      }
      INFO(std::string(kind.name), ", ", episodes, " episodes");
      CHECK(covered > 0.92);
      CHECK(covered < 0.985);
    }
  }
}

TEST_CASE("over tasks: a task weighs the same however many runs it has") {
  const TaskScores even{{0, 0}, {1, 1}}, uneven{{0, 0, 0, 0, 0, 0}, {1, 1}};
  CHECK(estimate_interquartile_mean(even).value == 0.5);
  CHECK(estimate_interquartile_mean(uneven).value == doctest::Approx(0.5));
  CHECK(estimate_profile(uneven, std::array{0.0}).front().value == 0.5);
  CHECK(estimate_improvement(uneven, {{-1, -1}, {1, 1}}).value == 0.75);
}

}  // namespace
}  // namespace rltrain::testing
