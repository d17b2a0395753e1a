#pragma once

#include <array>
#include <span>

namespace rltrain {

/// A histogram with buckets of equal width from the minimum to the maximum. It ignores NaN and
/// infinity.
struct Histogram {
  explicit Histogram(std::span<const float> values);

  double upper_edge(std::size_t bucket) const;

  double least = 0, greatest = 0;
  double count = 0, sum = 0, squares = 0;
  std::array<double, 30> buckets{};
};

}  // namespace rltrain
