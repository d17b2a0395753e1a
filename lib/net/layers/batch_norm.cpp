// Batch normalisation (Ioffe and Szegedy, 2015) of each unit:
//     activation(weight × (x - mean) / sqrt(variance + epsilon) + bias).
// A training pass takes the mean and variance of its own rows. Any other pass takes their running
// averages, which are the layer's buffers.
#include "net/layers/batch_norm.hpp"

#include <algorithm>
#include <cmath>

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct BatchNormOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    declare_activation(fields);
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = {context.inputs[0]->width()};
    layer.activation = activation;
    add_parameter(layer, "weight", layer.shape, Init::constant, 1);
    add_parameter(layer, "bias", layer.shape, Init::constant, 0);
    for (const auto& [name, initial] : {std::pair{"running_mean", 0}, {"running_var", 1}}) {
      add_parameter(layer, name, layer.shape, Init::constant, initial);
      layer.parameters.back().is_buffer = true;
    }
  }
};

class BatchNormNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void forward(const StepRange& steps) override {
    const ConstMatrix x = steps.of(inputs[0]->value);
    uses_batch_ = context_.is_training && layer.is_trainable() && x.rows > 1;
    if (uses_batch_) {
      kernels_.column_moments(x, mean_.data(), variance_.data());
    } else {
      std::ranges::copy(parameter(2), mean_.begin());
      std::ranges::copy(parameter(3), variance_.begin());
    }
    kernels_.batch_norm(statistics(), x, parameter(1).data(), steps.of(preactivations_));
    activate(steps);
  }

  void backward(const StepRange& steps) override {
    const Matrix grads = backward_activation(steps);
    kernels_.batch_norm_gradient(statistics(), steps.of(inputs[0]->value), uses_batch_, grads,
                                 weight_gradient_.data(), bias_gradient_.data());
    inputs[0]->receive_gradient(steps, grads);
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    const auto gradient_of = [&](std::size_t i) { return layer.parameters[i].range.of(gradients); };
    std::ranges::copy(weight_gradient_, gradient_of(0).begin());
    std::ranges::copy(bias_gradient_, gradient_of(1).begin());
    // The running variance is unbiased, as in PyTorch.
    const auto rows = static_cast<float>(context_.rows);
    const float correction = uses_batch_ ? rows / (rows - 1) : 1;
    for (std::size_t i = 0; i < width_; ++i) {
      gradient_of(2)[i] = batch_norm_momentum * (parameter(2)[i] - mean_[i]);
      gradient_of(3)[i] = batch_norm_momentum * (parameter(3)[i] - correction * variance_[i]);
    }
  }

 private:
  simd::BatchNorm statistics() {
    return {mean_.data(), variance_.data(), parameter(0).data(), batch_norm_epsilon,
            scratch_.reshape(3, width_)};
  }

  bool uses_batch_ = false;
  Floats mean_ = Floats(width_), variance_ = mean_, weight_gradient_ = mean_,
         bias_gradient_ = mean_;
  MatrixBuffer scratch_;
};

std::string export_batch_norm(const OnnxLayer& onnx) {
  return onnx.builder.op(
      "BatchNormalization",
      {onnx.inputs[0], onnx.parameter(0), onnx.parameter(1), onnx.parameter(2), onnx.parameter(3)},
      {{"epsilon", batch_norm_epsilon}});
}

const CFunction c_batch_norm{"batch_norm", R"(
static void batch_norm(const float* x, long count, const float* weight, const float* bias,
                       const float* mean, const float* variance, float epsilon, float* y) {
  for (long i = 0; i < count; ++i)
    y[i] = (x[i] - mean[i]) * weight[i] / sqrtf(variance[i] + epsilon) + bias[i];
})"};

void write_batch_norm(const CLayer& c) {
  const Names arrays{c.parameter(0), c.parameter(1), c.parameter(2), c.parameter(3)};
  c.writer.call(c_batch_norm, c.inputs[0], c.layer.width(), join(arrays), batch_norm_epsilon,
                c.output);
}

}  // namespace

extern const LayerKind batch_norm_layer{
    .name = "batch_norm",
    .help =
        "Normalises each unit over a training pass's samples, and elsewhere by running averages",
    .make_options = make_layer_options<BatchNormOptions>,
    .make_node = make_node<BatchNormNode>,
    .export_onnx = export_batch_norm,
    .export_c = write_batch_norm,
    .needs_whole_batch = true,
};

}  // namespace rltrain
