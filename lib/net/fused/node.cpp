#include "net/fused/node.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rltrain::fused {

void Node::prepare_gradient(bool is_needed) {
  needs_gradient = is_needed;
  if (!is_needed) return;
  gradient.reshape(context_.rows, width_);
  if (accumulates_gradient) std::ranges::fill(gradient.view().flat(), 0.0F);
}

void Node::receive_gradient(const StepRange& steps, ConstMatrix term) {
  if (!needs_gradient) return;
  const std::span<float> output_gradient = steps.of(gradient).flat();
  check_equal(term.size(), output_gradient.size());
  if (accumulates_gradient) {
    kernels_.add_scaled(1, term.data, output_gradient);
  } else {
    std::ranges::copy(term.flat(), output_gradient.begin());
  }
}

void ActivatedNode::prepare() {
  preactivations_.reshape(context_.rows, width_);
  if (derivative_needs_input(layer.activation)) outputs_.reshape(context_.rows, width_);
  value = outputs();
}

void ActivatedNode::activate(const StepRange& steps) {
  kernels_.activate(layer.activation, steps.of(preactivations_).data, steps.of(outputs()).flat());
}

simd::ActivationDerivative ActivatedNode::delegate_derivative(const StepRange& steps) {
  has_delegated_derivative_ = true;
  return {layer.activation, steps.of(preactivations_).data};
}

Matrix ActivatedNode::backward_activation(const StepRange& steps) {
  const Matrix preactivation_gradient = steps.of(gradient);
  if (layer.activation != Activation::linear && !has_delegated_derivative_)
    kernels_.activation_gradient(layer.activation, steps.of(preactivations_).data,
                                 preactivation_gradient.data, preactivation_gradient.flat());
  return preactivation_gradient;
}

}  // namespace rltrain::fused
