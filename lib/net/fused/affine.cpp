#include "net/fused/affine.hpp"

namespace rltrain::fused {

Affine::Affine(const Parameter& weight, const Parameter& bias, const NodeContext& context)
    : context_(context),
      weight_(weight.range),
      bias_(bias.range),
      inputs_(weight.shape[1]),
      outputs_(weight.shape[0]) {}

void Affine::forward(ConstMatrix inputs, Activation activation, Matrix preactivations,
                     Matrix outputs) {
  const bool narrow = is_narrow(inputs_, outputs_);
  (narrow ? context_.kernels.narrow_dense
          : context_.kernels.dense)({.inputs = inputs,
                                     .weights = narrow ? transposed_weights() : weights(),
                                     .bias = bias_.of(context_.parameters.values).data(),
                                     .activation = activation,
                                     .preactivations = preactivations,
                                     .outputs = outputs});
}

void Affine::add_input_gradient(ConstMatrix output_gradient, Matrix input_gradient) {
  context_.kernels.multiply_add(output_gradient, transposed_weights(), input_gradient);
}

void Affine::backward(ConstMatrix output_gradient, Node& input, const StepRange& steps) {
  if (!input.needs_gradient) return;
  const Matrix input_gradient = steps.of(input.gradient);
  if (input.accumulates_gradient) return add_input_gradient(output_gradient, input_gradient);
  if (is_narrow(outputs_, inputs_)) {
    return context_.kernels.narrow_dense({.inputs = output_gradient,
                                          .weights = weights(),
                                          .preactivations = input_gradient,
                                          .outputs = input_gradient});
  }
  context_.kernels.multiply_by_derivative(output_gradient, transposed_weights(),
                                          input.delegate_derivative(steps), input_gradient);
}

void Affine::write_parameter_gradient(ConstMatrix inputs, ConstMatrix output_gradient,
                                      std::span<float> gradients) {
  const simd::Kernels& kernels = context_.kernels;
  kernels.sum_rows(output_gradient, bias_.of(gradients));
  const Matrix weight_gradient{weight_.of(gradients).data(), inputs_, outputs_};
  if (outputs_ == 1) {
    kernels.multiply_transposed(output_gradient, inputs, {weight_gradient.data, 1, inputs_});
  } else if (is_narrow(inputs_, outputs_)) {
    const Matrix transposed = scratch_.reshape(outputs_, inputs_);
    kernels.multiply_transposed(output_gradient, inputs, transposed);
    kernels.transpose(transposed, weight_gradient);
  } else {
    kernels.multiply_transposed(inputs, output_gradient, weight_gradient);
  }
}

ConstMatrix Affine::transposed_weights() {
  if (outputs_ == 1) return {weights().data, 1, inputs_};
  if (transposed_version_ != context_.parameters.version) {
    context_.kernels.transpose(weights(), transposed_.reshape(outputs_, inputs_));
    transposed_version_ = context_.parameters.version;
  }
  return transposed_.view();
}

}  // namespace rltrain::fused
