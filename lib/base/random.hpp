// Random streams. Every seed is a hash of the stream's purpose, so no two streams overlap, and no
// stream depends on how much of another was used.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace rltrain {

/// A node in a tree of seeds: `Seed(1) / "actions" / worker / env_index`.
class Seed {
 public:
  explicit Seed(std::uint64_t value) : value_(value) {}

  Seed operator/(std::uint64_t index) const;
  Seed operator/(std::string_view purpose) const;
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};

/// xoshiro256++ (Blackman and Vigna, 2019). Its bytes are its whole state.
class Random {
 public:
  explicit Random(Seed seed = Seed(0));

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  float uniform_float() { return static_cast<float>(bits() >> 40) * 0x1p-24F; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// In [0, count).
  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }
  /// Mean 0, variance 1.
  double normal();
  void shuffle(std::span<std::size_t> items);

 private:
  std::array<std::uint64_t, 4> state_{};
};

}  // namespace rltrain
