#include "rl/return_distributions.hpp"

#include "support/c51.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("return distributions: the projection is C51's, on an atom and beyond both ends too") {
  // Terminations, steps that bootstrap, the identity, and rewards past each end of the support.
  const Floats rewards{0.37F, 0, 5, -5, 9, -9, 0.37F, -1.2F, 0, 3, -3, 1e30F, -1e30F};
  const Floats discounts{0, 0, 0, 0, 0, 0, 0.99F, 0.5F, 1, 0.9F, 0.9F, 0.9F, 0.9F};
  const std::size_t count = rewards.size();
  Random random;
  for (const std::size_t bins : {2, 3, 20, 101}) {
    const Floats logits = normal_floats(count * bins, random, 2);
    ReturnDistributions distributions;
    distributions.assign({logits.data(), count, bins});
    Floats targets(bins * count, NAN);
    distributions.project(rewards, discounts, {targets.data(), bins, count});

    for (std::size_t j = 0; j < count; ++j) {
      const C51 literal{std::span(logits).subspan(j * bins, bins)};
      CHECK(distributions.means()[j] == doctest::Approx(literal.mean()).epsilon(1e-5));
      const std::vector<double> expected = literal.projected(rewards[j], discounts[j]);
      for (std::size_t i = 0; i < bins; ++i)
        CHECK(std::abs(targets[i * count + j] - expected[i]) < 2e-5);
    }
  }
}

TEST_CASE("return distributions: the weighted cross-entropy and its gradient") {
  constexpr std::size_t count = 3, bins = 7;
  Random random;
  Floats logits = normal_floats(count * bins, random), targets(bins * count), grads(count * bins);
  const Floats next = normal_floats(count * bins, random);
  const Floats rewards{1, -2, 0.3F}, discounts{0.9F, 0, 0.5F}, weights{0.2F, 1, 0.7F};
  const auto loss = [&] {
    double sum = 0;
    for (std::size_t j = 0; j < count; ++j) {
      const C51 online{std::span(logits).subspan(j * bins, bins)};
      const C51 target{std::span(next).subspan(j * bins, bins)};
      sum += weights[j] * online.cross_entropy(target.projected(rewards[j], discounts[j]));
    }
    return sum / count;
  };

  ReturnDistributions distributions;
  distributions.assign({next.data(), count, bins});
  distributions.project(rewards, discounts, {targets.data(), bins, count});
  distributions.assign({logits.data(), count, bins});
  CHECK(distributions.cross_entropy({targets.data(), bins, count}, weights,
                                    {grads.data(), count, bins}) == doctest::Approx(loss()));
  check_close(grads, finite_differences(logits, loss, 1e-2F), 1e-4);
}

}  // namespace
}  // namespace rltrain::testing
