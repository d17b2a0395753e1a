#include "rl/replay/sum_tree.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace rltrain {

SumTree::SumTree(std::size_t capacity) {
  sums_.reserve(2 * std::bit_ceil(capacity));
  maxima_.reserve(2 * std::bit_ceil(capacity));
  resize(1);
}

void SumTree::set(std::size_t index, float weight) {
  if (index >= leaves_) resize(std::bit_ceil(index + 1));
  std::size_t node = leaves_ + index;
  sums_[node] = maxima_[node] = weight;
  while ((node /= 2) > 0) update(node);
}

std::size_t SumTree::find(double mass) const {
  std::size_t node = 1;
  while (node < leaves_) {
    node *= 2;
    // Rounding can make `mass` exceed the subtree's sum.
    if (mass >= sums_[node] && sums_[node + 1] > 0) mass -= sums_[node++];
  }
  return node - leaves_;
}

void SumTree::update(std::size_t node) {
  sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  maxima_[node] = std::max(maxima_[2 * node], maxima_[2 * node + 1]);
}

void SumTree::resize(std::size_t leaves) {
  maxima_.resize(2 * leaves);
  if (leaves > leaves_) std::copy_n(&maxima_[leaves_], leaves_, &maxima_[leaves]);
  leaves_ = leaves;
  rebuild();
}

void SumTree::rebuild() {
  sums_.assign(maxima_.begin(), maxima_.end());
  for (std::size_t node = leaves_ - 1; node > 0; --node) update(node);
}

void SumTree::persist(const Archive& archive) {
  if (archive.is_loading()) {
    const std::size_t leaves = archive.size_of("weights");
    if (!std::has_single_bit(leaves)) throw Failure("the checkpoint's priorities are incomplete");
    resize(leaves);
  }
  archive.large_array("weights", std::span(maxima_).subspan(leaves_));
  if (archive.is_loading()) rebuild();
}

}  // namespace rltrain
