#include "simd/kernels.hpp"

#include <cmath>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

constexpr int activation_count = static_cast<int>(Activation::gelu) + 1;

double exact(Activation activation, double x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::tanh: return std::tanh(x);
    case Activation::relu: return std::max(x, 0.0);
    case Activation::relu6: return std::min(std::max(x, 0.0), 6.0);
    case Activation::leaky_relu: return x < 0 ? 0.01 * x : x;
    case Activation::elu: return x < 0 ? std::expm1(x) : x;
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::gelu:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
  }
  return x;
}

/// The activation of each element, through a layer of one unit with weight 1.
Floats activate(const simd::Kernels& kernels, Activation activation, const Floats& x) {
  const float one = 1, zero = 0;
  Floats preactivations(x.size()), y(x.size());
  kernels.dense({{x.data(), x.size(), 1},
                 {&one, 1, 1},
                 &zero,
                 activation,
                 {preactivations.data(), x.size(), 1},
                 {y.data(), x.size(), 1}});
  return y;
}

TEST_CASE("kernels: activations and their derivatives match the formulas on every target") {
  Floats x{-1e4F, -90, -1e-6F, 1e-6F, 90, 1e4F};
  for (float value = -12.005F; value < 12; value += 0.01F) x.push_back(value);
  const Floats ones(x.size(), 1);
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    for (int index = 0; index < activation_count; ++index) {
      const auto activation = static_cast<Activation>(index);
      INFO(std::string(kernels->target), " activation ", index);
      Floats values, derivatives, computed(x.size());
      for (const double at : x) {
        values.push_back(static_cast<float>(exact(activation, at)));
        derivatives.push_back(static_cast<float>(
            (exact(activation, at + 5e-7) - exact(activation, at - 5e-7)) / 1e-6));
      }
      const Floats y = activate(*kernels, activation, x);
      check_close(y, values, 1e-6);
      kernels->activation_gradient(activation, (derivative_needs_input(activation) ? x : y).data(),
                                   ones.data(), computed);
      check_close(computed, derivatives, 1e-5);
      CHECK(std::isnan(activate(*kernels, activation, {NAN})[0]));
    }
    CHECK(activate(*kernels, Activation::tanh, {1e-6F})[0] / 1e-6F == doctest::Approx(1));
  }
}

TEST_CASE("kernels: exp is accurate, reaches 0, and propagates NaN") {
  Floats x;
  for (float value = -80; value < 80; value += 0.037F) x.push_back(value);
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    Floats y(x.size());
    kernels->exp(x.data(), y);
    for (std::size_t i = 0; i < x.size(); ++i)
      y[i] = static_cast<float>(y[i] / std::exp(double{x[i]}));
    check_close(y, Floats(x.size(), 1), 2e-7);
    Floats edges{-INFINITY, 0, NAN};
    kernels->exp(edges.data(), edges);
    CHECK(edges[0] == 0);
    CHECK(edges[1] == 1);
    CHECK(std::isnan(edges[2]));
  }
}

TEST_CASE("kernels: matrix products match a triple loop on both sides of every tile edge") {
  Random random;
  const std::vector<std::size_t> sizes{1,  2,  3,  5,  6,  7,  8,  13,  15,  16,
                                       17, 31, 33, 48, 63, 64, 65, 100, 257, 300};
  for (int trial = 0; trial < 150; ++trial) {
    const std::size_t m = sizes[random.below(17)], k = sizes[random.below(20)],
                      n = sizes[random.below(20)];
    const Floats a = normal_floats(m * k, random), b = normal_floats(k * n, random, 0.1);
    Floats expected(m * n);
    for (std::size_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < k; ++j) sum += double{a[i / n * k + j]} * b[j * n + i % n];
      expected[i] = static_cast<float>(sum);
    }
    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      INFO(std::string(kernels->target), " ", m, " x ", k, " x ", n);
      Floats c(m * n), a_transposed(m * k);
      kernels->multiply_add({a.data(), m, k}, {b.data(), k, n}, {c.data(), m, n});
      check_close(c, expected);

      Floats last_row(n);
      kernels->multiply_add({&a[(m - 1) * k], 1, k}, {b.data(), k, n}, {last_row.data(), 1, n});
      CHECK(std::equal(last_row.begin(), last_row.end(), &c[(m - 1) * n]));

      std::ranges::fill(c, NAN);
      kernels->transpose({a.data(), m, k}, {a_transposed.data(), k, m});
      kernels->multiply_transposed({a_transposed.data(), k, m}, {b.data(), k, n}, {c.data(), m, n});
      check_close(c, expected);
    }
  }
}

}  // namespace
}  // namespace rltrain::testing
