// Layer normalisation (Ba, Kiros and Hinton, 2016), within each row:
//     activation(weight × (x - mean) / sqrt(variance + epsilon) + bias).
#include "net/layers/layer_norm.hpp"

#include "net/export/c_layer.hpp"
#include "net/export/onnx_layer.hpp"
#include "net/fused/node.hpp"
#include "net/layer_options.hpp"

namespace rltrain {
namespace {

using namespace fused;
using namespace onnx_data;

struct LayerNormOptions final : ActivatedOptions {
  void declare_keys(Fields& fields) override {
    declare_input(fields);
    declare_activation(fields);
    declare_learning(fields);
  }

  void build(const BuildContext& context, Layer& layer) const override {
    layer.shape = context.inputs[0]->shape;
    layer.activation = activation;
    add_parameter(layer, "weight", layer.shape, Init::constant, 1);
    add_parameter(layer, "bias", layer.shape, Init::constant, 0);
  }
};

class LayerNormNode final : public ActivatedNode {
 public:
  using ActivatedNode::ActivatedNode;

  void prepare() override {
    ActivatedNode::prepare();
    normalized_.reshape(context_.rows, width_);
    scales_.reshape(context_.rows, 1);
  }

  void forward(const StepRange& steps) override {
    kernels_.layer_norm(buffers(steps), steps.of(inputs[0]->value), parameter(1).data(),
                        layer_norm_epsilon, steps.of(preactivations_));
    activate(steps);
  }

  void backward(const StepRange& steps) override {
    const Matrix own_gradient = backward_activation(steps);
    if (!inputs[0]->needs_gradient) return;
    kernels_.layer_norm_gradient(buffers(steps), own_gradient,
                                 scratch_.reshape(own_gradient.rows, width_));
    inputs[0]->receive_gradient(steps, scratch_.view());
  }

  void write_parameter_gradient(std::span<float> gradients) override {
    kernels_.multiply_each(gradient.view().data, normalized_.view().data,
                           scratch_.reshape(context_.rows, width_).flat());
    kernels_.sum_rows(scratch_.view(), layer.parameters[0].range.of(gradients));
    kernels_.sum_rows(gradient.view(), layer.parameters[1].range.of(gradients));
  }

 private:
  simd::LayerNormBuffers buffers(const StepRange& steps) {
    return {steps.of(normalized_), steps.of(scales_).data, parameter(0).data()};
  }

  MatrixBuffer normalized_, scales_, scratch_;
};

std::string export_layer_norm(const OnnxLayer& onnx) {
  OnnxBuilder& builder = onnx.builder;
  return builder.reshape(builder.op("LayerNormalization",
                                    {builder.reshape(onnx.inputs[0], onnx.layer.shape),
                                     onnx.parameter(0), onnx.parameter(1)},
                                    {{"axis", 1}, {"epsilon", layer_norm_epsilon}}),
                         {onnx.layer.width()});
}

const CFunction c_layer_norm{"layer_norm", R"(
static void layer_norm(const float* x, long count, const float* weight, const float* bias,
                       float epsilon, float* y) {
  float mean = 0.0f, squares = 0.0f;
  for (long i = 0; i < count; ++i) mean += x[i];
  mean /= (float)count;
  for (long i = 0; i < count; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const float scale = 1.0f / sqrtf(squares / (float)count + epsilon);
  for (long i = 0; i < count; ++i) y[i] = (x[i] - mean) * scale * weight[i] + bias[i];
})"};

void write_layer_norm(const CLayer& c) {
  const std::string weight = c.parameter(0);
  c.writer.call(c_layer_norm, c.inputs[0], c.layer.width(), weight, c.parameter(1),
                layer_norm_epsilon, c.output);
}

}  // namespace

extern const LayerKind layer_norm_layer{
    .name = "layer_norm",
    .help = "Mean 0 and variance 1 over the whole input, then a learned scale and bias",
    .make_options = make_layer_options<LayerNormOptions>,
    .make_node = make_node<LayerNormNode>,
    .export_onnx = export_layer_norm,
    .export_c = write_layer_norm,
};

}  // namespace rltrain
