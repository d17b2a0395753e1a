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

// Marsaglia's polar method. Its second value is dropped, so that there is no more state to save.
double Random::normal() {
  while (true) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    const double square = x * x + y * y;
    if (square > 0 && square < 1) return x * std::sqrt(-2 * std::log(square) / square);
  }
}

void Random::shuffle(std::span<std::size_t> items) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[below(left)]);
  }
}

}  // namespace rltrain
