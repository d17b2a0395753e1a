#include "net/fused/node.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rltrain::fused {

void Node::expect_gradient(bool is_wanted) {
  wants_gradient = is_wanted;
  if (!is_wanted) return;
  gradient.reshape(pass_.rows, width_);
  if (sums_gradients) std::ranges::fill(gradient.view().flat(), 0.0F);
}

void Node::receive(const StepRange& stretch, ConstMatrix share) {
  if (!wants_gradient) return;
  const std::span<float> own = stretch.of(gradient).flat();
  check_equal(share.size(), own.size());
  if (sums_gradients) {
    kernels_.add_scaled(1, share.data, own);
  } else {
    std::ranges::copy(share.flat(), own.begin());
  }
}

void ActivatedNode::prepare() {
  sums_.reshape(pass_.rows, width_);
  if (slope_needs_input(layer.activation)) outputs_.reshape(pass_.rows, width_);
  value = outputs();
}

void ActivatedNode::activate(const StepRange& stretch) {
  kernels_.activate(layer.activation, stretch.of(sums_).data, stretch.of(outputs()).flat());
}

simd::Slope ActivatedNode::hand_over_slope(const StepRange& stretch) {
  has_handed_over_slope_ = true;
  return {layer.activation, stretch.of(sums_).data};
}

Matrix ActivatedNode::deactivate(const StepRange& stretch) {
  const Matrix own = stretch.of(gradient);
  if (layer.activation != Activation::linear && !has_handed_over_slope_)
    kernels_.activation_gradient(layer.activation, stretch.of(sums_).data, own.data, own.flat());
  return own;
}

}  // namespace rltrain::fused
