#include "simd/kernels.hpp"

#include <algorithm>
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
  kernels.products.dense({{x.data(), x.size(), 1},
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
      kernels->products.multiply_add({a.data(), m, k}, {b.data(), k, n}, {c.data(), m, n});
      check_close(c, expected);

      Floats last_row(n);
      kernels->products.multiply_add({&a[(m - 1) * k], 1, k}, {b.data(), k, n},
                                     {last_row.data(), 1, n});
      CHECK(std::equal(last_row.begin(), last_row.end(), &c[(m - 1) * n]));

      std::ranges::fill(c, NAN);
      kernels->transpose({a.data(), m, k}, {a_transposed.data(), k, m});
      kernels->products.multiply_transposed({a_transposed.data(), k, m}, {b.data(), k, n},
                                            {c.data(), m, n});
      check_close(c, expected);
    }
  }
}

TEST_CASE("kernels: one or two rows, in their wider tiles, have the bits of three at every width") {
  Random random;
  constexpr std::size_t k = 5;
  for (std::size_t n = 1; n < 800; ++n) {
    const Floats a = normal_floats(3 * k, random), b = normal_floats(k * n, random);
    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      INFO(std::string(kernels->target), " ", n);
      const auto product_of = [&](std::size_t m) {
        Floats c(m * n);
        kernels->products.multiply_add({a.data(), m, k}, {b.data(), k, n}, {c.data(), m, n});
        return c;
      };
      const Floats three = product_of(3);
      for (const std::size_t m : {1, 2})
        CHECK(product_of(m) == Floats(three.data(), three.data() + m * n));
    }
  }
}

TEST_CASE("kernels: a wide product of many rows has the bits that each row gives alone") {
  Random random;
  for (const auto activation : {Activation::linear, Activation::relu, Activation::tanh}) {
    const std::size_t m = 48 + random.below(12), n = 512 + random.below(300);
    const std::size_t k = activation == Activation::linear ? 33 : 257 + random.below(50);
    const Floats a = normal_floats(m * k, random), b = normal_floats(k * n, random, 0.1);
    const Floats bias = normal_floats(n, random), saved = normal_floats(m * n, random);
    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      INFO(std::string(kernels->target), " ", m, " x ", k, " x ", n);
      const auto in_groups_of = [&](std::size_t rows) {
        Floats results(3 * m * n, NAN), transposed(rows * k);
        const ConstMatrix right{b.data(), k, n};
        for (std::size_t row = 0; row < m; row += rows) {
          const ConstMatrix left{&a[row * k], rows, k};
          const auto result = [&](std::size_t i) {
            return Matrix{&results[(i * m + row) * n], rows, n};
          };
          kernels->products.dense({left, right, bias.data(), activation, result(0), result(0)});
          kernels->products.multiply_by_derivative(left, right, {activation, &saved[row * n]},
                                                   result(1));
          kernels->transpose(left, {transposed.data(), k, rows});
          kernels->products.multiply_transposed({transposed.data(), k, rows}, right, result(2));
        }
        return results;
      };
      CHECK(in_groups_of(m) == in_groups_of(1));
    }
  }
}

TEST_CASE("kernels: an indexed product equals the product of the gathered matrix") {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const std::size_t m = 1 + random.below(20), k = 1 + random.below(300), n = 1 + random.below(70);
    const Floats data = normal_floats(100, random), b = normal_floats(k * n, random);
    const Floats bias = normal_floats(n, random);
    std::vector<std::int32_t> rows(m), columns(k);
    for (auto* offsets : {&rows, &columns})
      std::ranges::generate(*offsets, [&] { return random.below(50); });
    Floats a;
    for (std::size_t i = 0; i < m * k; ++i) a.push_back(data[rows[i / k] + columns[i % k]]);

    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      INFO(std::string(kernels->target), " ", m, " x ", k, " x ", n);
      Floats expected, actual(m * n, NAN);
      for (std::size_t i = 0; i < m * n; ++i) expected.push_back(bias[i % n]);
      const Matrix c{actual.data(), m, n};
      for (const ConstMatrix initial : {ConstMatrix{bias.data(), 1, n}, ConstMatrix(c)}) {
        kernels->products.multiply_add({a.data(), m, k}, {b.data(), k, n}, {expected.data(), m, n});
        kernels->products.multiply_indexed({data.data(), rows, columns}, {b.data(), k, n}, initial,
                                           c);
        CHECK(actual == expected);
      }
    }
  }
}

/// To the nearest number with 8 significant bits; a tie goes to the even one.
double rounded_to_bf16(float x) {
  const double unit = std::ldexp(1, std::ilogb(x) - 7);
  return std::nearbyint(x / unit) * unit;
}

TEST_CASE("kernels: a bfloat16 product is the float32 sum of the rounded factors' products" *
          doctest::skip(!simd::kernels().bf16)) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t m = 1 + random.below(40), n = 1 + random.below(80);
    const std::size_t k = 1 + random.below(trial % 4 == 0 ? 600 : 70), pairs = (k + 1) / 2;
    INFO(m, " x ", k, " x ", n);
    const Floats a = normal_floats(m * k, random), b = normal_floats(k * n, random, 0.1);
    Floats expected(m * n);
    for (std::size_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < k; ++j)
        sum += rounded_to_bf16(a[i / n * k + j]) * rounded_to_bf16(b[j * n + i % n]);
      expected[i] = static_cast<float>(sum);
    }
    for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
      if (!kernels->bf16) continue;
      INFO(kernels->target);
      Floats c(m * n), a_pairs(m * pairs, NAN), b_pairs(pairs * n, NAN);
      kernels->bf16->pair_columns({a.data(), m, k}, {a_pairs.data(), m, pairs});
      kernels->bf16->pair_rows({b.data(), k, n}, {b_pairs.data(), pairs, n});
      kernels->bf16->products.multiply_add({a_pairs.data(), m, pairs}, {b_pairs.data(), pairs, n},
                                           {c.data(), m, n});
      check_close(c, expected);
    }
  }
}

TEST_CASE("kernels: pixels of any number of channels are separated and scaled") {
  Random random;
  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    for (std::size_t channels = 1; channels < 6; ++channels) {
      for (const std::size_t pixels : {1, 16, 37}) {
        std::vector<std::uint8_t> bytes(channels * pixels);
        std::ranges::generate(bytes, [&] { return random.below(256); });
        Floats expected, actual(bytes.size());
        for (std::size_t i = 0; i < bytes.size(); ++i)
          expected.push_back(1.0F / 255 *
                             static_cast<float>(bytes[i % pixels * channels + i / pixels]));
        kernels->decode_pixels(bytes.data(), {actual.data(), channels, pixels});
        CHECK(actual == expected);
      }
    }
  }
}

TEST_CASE("kernels: the narrow product, sums, layer norm and Adam match their formulas") {
  Random random;
  constexpr std::size_t rows = 11, width = 37;
  const Floats x = normal_floats(rows * width, random), w = normal_floats(width, random);
  Floats dots(rows), sums(width), normalized(rows * width), stepped(width);
  for (std::size_t row = 0; row < rows; ++row) {
    double mean = 0, squares = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const float value = x[row * width + i];
      dots[row] += value * w[i];
      sums[i] += value;
      mean += value / width;
      squares += value * value / width;
    }
    for (std::size_t i = 0; i < width; ++i) {
      const double z = (x[row * width + i] - mean) / std::sqrt(squares - mean * mean);
      normalized[row * width + i] = static_cast<float>((z + 1) * w[i]);
    }
  }
  // Adam's first step moves each parameter by the rate, against its gradient.
  for (std::size_t i = 0; i < width; ++i) stepped[i] = w[i] - std::copysign(0.01F, x[i]);

  for (const simd::Kernels* kernels : simd::kernels_of_every_target()) {
    INFO(std::string(kernels->target));
    const ConstMatrix inputs{x.data(), rows, width};
    Floats column(rows), line(width), all(rows * width), kept(rows * width);
    const Matrix outputs{column.data(), rows, 1};
    kernels->narrow_dense({.inputs = inputs,
                           .weights = {w.data(), 1, width},
                           .preactivations = outputs,
                           .outputs = outputs});
    check_close(column, dots);
    kernels->sum_rows(inputs, line);
    check_close(line, sums);
    kernels->layer_norm({{kept.data(), rows, width}, column.data(), w.data()}, inputs, w.data(), 0,
                        {all.data(), rows, width});
    check_close(all, normalized);
    Floats parameters = w, first(width), second(width);
    kernels->adam({parameters, x.data(), first.data(), second.data()}, {0.5F, 0.75F, 0, 0.02F, 2});
    check_close(parameters, stepped);
  }
}

#if defined(__aarch64__)
TEST_CASE("kernels: AArch64 runs on NEON") { CHECK(std::string(simd::kernels().target) == "NEON"); }
#endif

}  // namespace
}  // namespace rltrain::testing
