#include "base/random.hpp"

#include <cmath>
#include <utility>

namespace rltrain {
namespace {

/// SplitMix64's step: a bijection in which every input bit moves every output bit.
std::uint64_t mix(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

double gaussian(double x) { return std::exp(-x * x / 2); }

/// Rectangles of equal area, stacked to cover the Gaussian density. The lowest includes the tail.
struct Ziggurat {
  static constexpr std::size_t layers = 256;
  static constexpr double tail = 3.6541528853610088;
  static constexpr double area = 4.92867323399e-3;

  Ziggurat() : edges{area / gaussian(tail), tail} {
    for (std::size_t i = 1; i + 1 < layers; ++i)
      edges[i + 1] = std::sqrt(-2 * std::log(area / edges[i] + gaussian(edges[i])));
  }

  std::array<double, layers + 1> edges;  // Each layer's half-width, from the lowest; then 0.
};

}  // namespace

Seed Seed::operator/(std::uint64_t index) const { return Seed(mix(mix(value_) ^ index)); }

Seed Seed::operator/(std::string_view purpose) const {
  Seed seed = *this / ~std::uint64_t{purpose.size()};
  for (const char letter : purpose) seed = seed / static_cast<unsigned char>(letter);
  return seed;
}

Random::Random(Seed seed) {
  for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = (seed / i).value();
}

// The ziggurat of Marsaglia and Tsang (2000). Nearly every draw lands where its layer is wholly
// under the curve, and costs one multiplication.
double Random::normal() {
  static const Ziggurat ziggurat;
  const auto& edges = ziggurat.edges;
  while (true) {
    const std::uint64_t drawn = bits();
    const std::size_t layer = drawn % Ziggurat::layers;
    const double x =
        static_cast<double>(static_cast<std::int64_t>(drawn) >> 11) * 0x1p-52 * edges[layer];
    if (std::abs(x) < edges[layer + 1]) return x;
    if (layer > 0) {
      if (uniform(gaussian(edges[layer]), gaussian(edges[layer + 1])) < gaussian(x)) return x;
      continue;
    }
    while (true) {
      const double beyond = -std::log(1 - uniform()) / Ziggurat::tail;
      if (-2 * std::log(1 - uniform()) > beyond * beyond)
        return std::copysign(Ziggurat::tail + beyond, x);
    }
  }
}

void Random::shuffle(std::span<std::size_t> items) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[below(left)]);
  }
}

}  // namespace rltrain
