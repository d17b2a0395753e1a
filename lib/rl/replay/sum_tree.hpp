#pragma once

#include <vector>

#include "base/archive.hpp"

namespace rltrain {

/// Weights that can be changed, and drawn from in proportion, in logarithmic time. Each sum is
/// computed anew from its two halves, so it depends only on the weights, never on their history.
class SumTree {
 public:
  /// At most; the tree doubles as it grows.
  static constexpr std::size_t bytes_per_weight = 4 * (sizeof(double) + sizeof(float));

  /// For so many weights. Memory is touched only as they are set.
  explicit SumTree(std::size_t capacity);

  /// Weights that were never set are 0.
  void set(std::size_t index, float weight);
  float at(std::size_t index) const { return maxima_[leaves_ + index]; }
  double sum() const { return sums_[1]; }
  float max() const { return maxima_[1]; }

  /// The index whose weight covers `mass`, when all are laid end to end. Its weight is above 0,
  /// provided that some is.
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
