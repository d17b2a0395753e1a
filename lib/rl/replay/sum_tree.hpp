#pragma once

#include <vector>

#include "base/archive.hpp"

namespace rltrain {

/// Sets a weight, or samples an index in proportion to its weight, in O(log n). Each sum is
/// recomputed from its two children, so it depends only on the weights, never on their history.
class SumTree {
 public:
  /// An upper bound, because the tree doubles as it grows.
  static constexpr std::size_t bytes_per_weight = 4 * (sizeof(double) + sizeof(float));

  /// Reserves room for `capacity` weights. Pages are touched only as weights are set.
  explicit SumTree(std::size_t capacity);

  /// Weights that were never set are 0.
  void set(std::size_t index, float weight);
  float at(std::size_t index) const { return maxima_[leaves_ + index]; }
  double sum() const { return sums_[1]; }
  float max() const { return maxima_[1]; }

  /// The index at which the cumulative weight passes `mass`. Never an index of weight 0, unless all
  /// weights are 0.
  std::size_t find(double mass) const;

  void persist(const Archive& archive);

 private:
  void resize(std::size_t leaves);
  void update(std::size_t node);
  void rebuild();

  // Node 1 is the root, and node i has the children 2i and 2i + 1.
  std::size_t leaves_ = 0;
  std::vector<double> sums_;
  std::vector<float> maxima_;
};

}  // namespace rltrain
