#include "net/fused/affine.hpp"

namespace rltrain::fused {
namespace {

/// A layer with fewer inputs or outputs stays in float32, since rounding would save it no time.
constexpr std::size_t narrowest_bf16 = 16;

}  // namespace

Affine::Affine(const Parameter& weight, const Parameter& bias, const NodeContext& context)
    : context_(context),
      weight_(weight.range),
      bias_(bias.range),
      inputs_(weight.shape[1]),
      outputs_(weight.shape[0]),
      multiplier_(context.kernels, std::min(inputs_, outputs_) >= narrowest_bf16
                                       ? context.graph.precision
                                       : Precision::float32) {}

void Affine::forward(ConstMatrix inputs, Activation activation, Matrix preactivations,
                     Matrix outputs) {
  const bool narrow = is_narrow(inputs_, outputs_);
  (narrow ? context_.kernels.narrow_dense
          : multiplier_->dense)({.inputs = as_left_factor(inputs.with_columns(inputs_)),
                                 .weights = narrow ? transposed_weights() : forward_weights(),
                                 .bias = bias_.of(context_.parameters.values).data(),
                                 .activation = activation,
                                 .preactivations = preactivations.with_columns(outputs_),
                                 .outputs = outputs.with_columns(outputs_)});
}

void Affine::add_input_gradient(ConstMatrix output_gradient, Matrix input_gradient) {
  multiplier_->multiply_add(as_left_factor(output_gradient.with_columns(outputs_)),
                            transposed_weights(), input_gradient.with_columns(inputs_));
}

void Affine::backward(ConstMatrix output_gradient, Node& input, const StepRange& steps) {
  if (!input.needs_gradient) return;
  if (input.accumulates_gradient)
    return add_input_gradient(output_gradient, steps.of(input.gradient));
  const Range needed = input.value.columns == inputs_ ? input.narrow_gradient() : Range{0, inputs_};
  const Matrix input_gradient = steps.of(input.gradient).with_columns(needed.size);
  output_gradient = output_gradient.with_columns(outputs_);
  if (is_narrow(outputs_, inputs_)) {
    return context_.kernels.narrow_dense({.inputs = output_gradient,
                                          .weights = weights().slice(needed),
                                          .preactivations = input_gradient,
                                          .outputs = input_gradient});
  }
  multiplier_->multiply_by_derivative(as_left_factor(output_gradient), transposed_weights(needed),
                                      input.delegate_derivative(steps), input_gradient);
}

void Affine::write_parameter_gradient(ConstMatrix inputs, ConstMatrix output_gradient,
                                      std::span<float> gradients) {
  const simd::Kernels& kernels = context_.kernels;
  inputs = inputs.with_columns(inputs_);
  output_gradient = output_gradient.with_columns(outputs_);
  kernels.sum_rows(output_gradient, bias_.of(gradients));
  const Matrix weight_gradient{weight_.of(gradients).data(), inputs_, outputs_};
  if (outputs_ == 1) {
    multiplier_->multiply_transposed(output_gradient, inputs, {weight_gradient.data, 1, inputs_});
  } else if (is_narrow(inputs_, outputs_)) {
    const Matrix transposed = context_.left_factor.reshape(outputs_, inputs_);
    multiplier_->multiply_transposed(output_gradient, inputs, transposed);
    kernels.transpose(transposed, weight_gradient);
  } else {
    multiplier_->multiply_transposed(multiplier_.pair_rows(inputs, context_.left_factor),
                                     multiplier_.pair_rows(output_gradient, context_.right_factor),
                                     weight_gradient);
  }
}

ConstMatrix Affine::forward_weights() {
  return forward_weights_.get(context_.parameters, weight_, [this](MatrixBuffer& buffer) {
    return multiplier_.pair_rows(weights(), buffer);
  });
}

ConstMatrix Affine::transposed_weights(Range inputs) {
  const ConstMatrix rows = weights().slice(inputs);
  if (outputs_ == 1) return {rows.data, 1, rows.rows};
  const Range part{weight_.offset + inputs.offset * outputs_, rows.size()};
  return transposed_weights_.get(context_.parameters, part, [&](MatrixBuffer& buffer) {
    return transpose(context_.kernels, multiplier_.pair_columns(rows, context_.right_factor),
                     buffer);
  });
}

}  // namespace rltrain::fused
