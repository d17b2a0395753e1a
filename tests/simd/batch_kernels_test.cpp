#include <algorithm>
#include <cmath>

#include "simd/kernels.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

/// Categorical distributions with random logits, of which every third is forbidden.
struct RandomCategoricals {
  RandomCategoricals(std::size_t choices, std::size_t count, Random& random)
      : logits(normal_floats(choices * count, random, 3)),
        probabilities(logits.size()),
        entropies(count) {
    for (std::size_t at = count; at < logits.size(); at += 3) logits[at] = -1e30F;
    logs = logits;
    batch = {
        {logs.data(), choices, count}, {probabilities.data(), choices, count}, entropies.data()};
  }

  Floats logits, logs, probabilities, entropies;
  simd::Categoricals batch{};
};

TEST_CASE("kernels: softmax, entropy and sampling match their formulas on every target") {
  Random random;
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    for (const auto [choices, count] : {std::pair(1U, 3U), {2U, 1U}, {5U, 37U}, {300U, 16U}}) {
      INFO(std::string(kernels->target), " ", choices, " x ", count);
      RandomCategoricals made(choices, count, random);
      kernels->softmax(made.batch);
      Floats draws(count);
      for (float& draw : draws) draw = random.uniform_float();
      Floats chosen = draws;
      kernels->sample_choices(made.batch, chosen.data());
      for (std::size_t column = 0; column < count; ++column) {
        double total = 0, entropy = 0, below = 0;
        for (std::size_t i = 0; i < choices; ++i)
          total += std::exp(double{made.logits[i * count + column]});
        for (std::size_t i = 0; i < choices; ++i) {
          const double log = made.logits[i * count + column] - std::log(total), p = std::exp(log);
          CHECK(made.logs[i * count + column] == doctest::Approx(log));
          CHECK(made.probabilities[i * count + column] == doctest::Approx(p));
          CHECK((chosen[column] == static_cast<float>(i)) ==
                (below <= draws[column] && draws[column] < below + p));
          entropy -= p * log;
          below += p;
        }
        CHECK(made.entropies[column] == doctest::Approx(entropy));
      }
    }
  }
}

TEST_CASE(
    "kernels: no draw picks a forbidden choice, and a NaN logit spoils its distribution alone") {
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    Floats logs{-1e30F, -1e30F, 1, 0.3F, 0.3F, NAN, 0.1F, 0.1F, 2, -1e30F, -1e30F, 3};
    Floats probabilities(12), entropies(3), draws{0, 2, 0.5F};
    const simd::Categoricals batch{
        {logs.data(), 4, 3}, {probabilities.data(), 4, 3}, entropies.data()};
    kernels->softmax(batch);
    kernels->sample_choices(batch, draws.data());
    CHECK((draws[0] == 1 && draws[1] == 2));
    for (std::size_t at = 0; at < logs.size(); ++at) CHECK(std::isnan(logs[at]) == (at % 3 == 2));
  }
}

TEST_CASE(
    "kernels: sines and cosines are accurate, and do not depend on their place in the batch") {
  std::vector<double> angles{0, 1e-9, -3.1, 3.2, 1e5, -1e7};
  for (int i = 0; i < 31; ++i) angles.push_back(0.7 * i - 10);
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    std::vector<double> sines(angles.size()), cosines(angles.size());
    kernels->sin_cos(angles, sines.data(), cosines.data());
    for (std::size_t i = 0; i < angles.size(); ++i) {
      INFO(std::string(kernels->target), " ", angles[i]);
      const double tolerance = 1e-15 * std::max(std::abs(angles[i]), 1.0);
      CHECK(std::abs(sines[i] - std::sin(angles[i])) < tolerance);
      CHECK(std::abs(cosines[i] - std::cos(angles[i])) < tolerance);
      double sine = 0, cosine = 0;
      kernels->sin_cos({&angles[i], 1}, &sine, &cosine);
      CHECK((sine == sines[i] && cosine == cosines[i]));
    }
  }
}

TEST_CASE("kernels: column sums and standardised rows match their formulas at any shape") {
  Random random;
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    for (const auto [rows, width] :
         {std::pair(257U, 1U), {77U, 3U}, {35U, 33U}, {9U, 64U}, {20U, 65U}}) {
      INFO(std::string(kernels->target), " ", rows, " x ", width);
      const Floats x = normal_floats(std::size_t{rows} * width, random);
      const Floats means = normal_floats(width - 1, random),
                   scales = normal_floats(width - 1, random);
      Floats expected_sums(width), expected = x, sums(width), standardized = x;
      for (std::size_t at = 0; at < x.size(); ++at) {
        const std::size_t i = at % width;
        expected_sums[i] += x[at];
        if (i < means.size())
          expected[at] = std::clamp((x[at] - means[i]) * scales[i], -1.5F, 1.5F);
      }
      const Matrix matrix{standardized.data(), rows, width};
      kernels->sum_rows(matrix, sums);
      check_close(sums, expected_sums);
      kernels->standardize({means, scales.data(), 1.5F}, matrix, matrix);
      CHECK(standardized == expected);
    }
  }
}

}  // namespace
}  // namespace rltrain::testing
