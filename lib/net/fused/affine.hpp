#pragma once

#include "net/fused/multiplier.hpp"

namespace rltrain::fused {

/// inputs · weight + bias, and its gradients. `output_gradient` is always the gradient with respect
/// to the pre-activations. A row may hold several items, which all get the same weights.
class Affine {
 public:
  Affine(const Parameter& weight, const Parameter& bias, const NodeContext& context);

  /// `outputs` may be `preactivations`.
  void forward(ConstMatrix inputs, Activation activation, Matrix preactivations, Matrix outputs);
  void forward(ConstMatrix inputs, Matrix preactivations) {
    forward(inputs, Activation::linear, preactivations, preactivations);
  }
  /// input_gradient += output_gradient · weightᵀ.
  void add_input_gradient(ConstMatrix output_gradient, Matrix input_gradient);
  /// Propagates to these steps of `input`'s gradient, if it needs one.
  void backward(ConstMatrix output_gradient, Node& input, const StepRange& steps);
  void write_parameter_gradient(ConstMatrix inputs, ConstMatrix output_gradient,
                                std::span<float> gradients);

 private:
  /// Whether a GEMM has so few columns that `narrow_dense` is the faster kernel.
  static bool is_narrow(std::size_t depth, std::size_t columns) {
    return columns <= 4 && depth >= 16;
  }
  ConstMatrix weights() const {
    return {weight_.of(context_.parameters.values).data(), inputs_, outputs_};
  }
  /// These return the weights prepared as a GEMM's right operand.
  ConstMatrix forward_weights();
  ConstMatrix transposed_weights() { return transposed_weights({0, inputs_}); }
  ConstMatrix transposed_weights(Range inputs);
  ConstMatrix as_left_factor(ConstMatrix rows) const {
    return multiplier_.pair_columns(rows, context_.left_factor);
  }

  const NodeContext& context_;
  Range weight_, bias_;
  std::size_t inputs_, outputs_;
  Multiplier multiplier_;
  PreparedWeights forward_weights_, transposed_weights_;
};

}  // namespace rltrain::fused
