#include "net/fused/affine.hpp"

namespace rltrain::fused {

Affine::Affine(const Parameter& weight, const Parameter& bias, const Pass& pass)
    : pass_(pass),
      weight_(weight.range),
      bias_(bias.range),
      inputs_(weight.shape[1]),
      outputs_(weight.shape[0]) {}

void Affine::forward(ConstMatrix inputs, Activation activation, Matrix sums, Matrix outputs) {
  const bool narrow = is_narrow(inputs_, outputs_);
  (narrow ? pass_.kernels.narrow_dense
          : pass_.kernels.dense)({.inputs = inputs,
                                  .weights = narrow ? transposed_weights() : weights(),
                                  .bias = bias_.of(pass_.parameters.values).data(),
                                  .activation = activation,
                                  .sums = sums,
                                  .outputs = outputs});
}

void Affine::add_gradient(ConstMatrix sums_gradient, Matrix input_gradient) {
  pass_.kernels.multiply_add(sums_gradient, transposed_weights(), input_gradient);
}

void Affine::pass_back(ConstMatrix sums_gradient, Node& input, const StepRange& stretch) {
  if (!input.wants_gradient) return;
  const Matrix own = stretch.of(input.gradient);
  if (input.sums_gradients) return add_gradient(sums_gradient, own);
  if (is_narrow(outputs_, inputs_)) {
    return pass_.kernels.narrow_dense(
        {.inputs = sums_gradient, .weights = weights(), .sums = own, .outputs = own});
  }
  pass_.kernels.multiply_by_slope(sums_gradient, transposed_weights(),
                                  input.hand_over_slope(stretch), own);
}

void Affine::write_gradient(ConstMatrix inputs, ConstMatrix sums_gradient,
                            std::span<float> buffer) {
  const simd::Kernels& kernels = pass_.kernels;
  kernels.sum_rows(sums_gradient, bias_.of(buffer));
  const Matrix of_weights{weight_.of(buffer).data(), inputs_, outputs_};
  if (outputs_ == 1) {
    kernels.multiply_transposed(sums_gradient, inputs, {of_weights.data, 1, inputs_});
  } else if (is_narrow(inputs_, outputs_)) {
    const Matrix transposed = scratch_.reshape(outputs_, inputs_);
    kernels.multiply_transposed(sums_gradient, inputs, transposed);
    kernels.transpose(transposed, of_weights);
  } else {
    kernels.multiply_transposed(inputs, sums_gradient, of_weights);
  }
}

ConstMatrix Affine::transposed_weights() {
  if (outputs_ == 1) return {weights().data, 1, inputs_};
  if (transposed_version_ != pass_.parameters.version) {
    pass_.kernels.transpose(weights(), transposed_.reshape(outputs_, inputs_));
    transposed_version_ = pass_.parameters.version;
  }
  return transposed_.view();
}

}  // namespace rltrain::fused
